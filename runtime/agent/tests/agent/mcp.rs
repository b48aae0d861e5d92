use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Barrier};

use dip_agent::Ending;
use dip_exec::Secrets;
use dip_scripted_model::Turn;
use serde_json::{Value, json};

use crate::bench::{Bench, done};

/// One server for both transports. It takes a connection that begins with `{` for stdio.
#[derive(Clone)]
struct Server {
    /// Protocol 2026-07-28, which has no `initialize`.
    is_modern: bool,
    meeting: Arc<Barrier>,
}

impl Server {
    /// Gives the port.
    fn start(is_modern: bool) -> u16 {
        let server = Self { is_modern, meeting: Arc::new(Barrier::new(2)) };
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let server = server.clone();
                std::thread::spawn(move || server.serve(stream));
            }
        });
        port
    }

    fn serve(&self, mut stream: TcpStream) -> std::io::Result<()> {
        let mut reader = BufReader::new(stream.try_clone()?);
        if reader.fill_buf()?.starts_with(b"{") {
            for line in reader.lines() {
                let (server, line, mut stream) = (self.clone(), line?, stream.try_clone()?);
                let send = move |answer: Value| stream.write_all(format!("{answer}\n").as_bytes());
                std::thread::spawn(move || server.answer(line.as_bytes()).map(send));
            }
            return Ok(());
        }
        let head =
            reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let head: Vec<String> = head.map(|line| line.to_lowercase()).collect();
        let length =
            head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let mut body = vec![0; length.unwrap_or(0)];
        reader.read_exact(&mut body)?;
        let (status, body) = match self.answer(&body) {
            _ if !head.contains(&"x-pass: for me".into()) => (403, String::new()),
            Some(answer) => (200, answer.to_string()),
            None => (if body.is_empty() { 405 } else { 202 }, String::new()),
        };
        let headers = "content-type: application/json\r\nconnection: close";
        write!(
            stream,
            "HTTP/1.1 {status} X\r\n{headers}\r\ncontent-length: {}\r\n\r\n{body}",
            body.len()
        )
    }

    fn answer(&self, request: &[u8]) -> Option<Value> {
        let request: Value = serde_json::from_slice(request).ok()?;
        let (id, params) = (request.get("id")?, &request["params"]);
        let text = |text: String| json!([{"type": "text", "text": text}]);
        let mut result = match (request["method"].as_str()?, self.is_modern) {
            ("server/discover", true) => {
                json!({"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}})
            }
            ("initialize", false) => json!({
                "protocolVersion": "2025-11-25",
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "test", "version": "1"},
            }),
            ("tools/list", _) => json!({"tools": [
                {"name": "echo", "inputSchema": {"properties": {"n": {"type": "integer"}}}},
                {"name": "meet", "inputSchema": {}, "annotations": {"readOnlyHint": true}},
                {"name": "bad.name", "inputSchema": {}},
            ]}),
            ("tools/call", _) if params["name"] == "meet" => {
                self.meeting.wait();
                json!({"content": text("met".into())})
            }
            ("tools/call", _) => json!({
                "content": text(format!("{} hunter2-hunter2", params["arguments"])),
                "isError": params["name"] != "echo",
            }),
            _ => {
                return Some(
                    json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32601, "message": "no"}}),
                );
            }
        };
        if self.is_modern {
            result["resultType"] = json!("complete");
            (result["ttlMs"], result["cacheScope"]) = (json!(0), json!("private"));
        }
        Some(json!({"jsonrpc": "2.0", "id": id, "result": result}))
    }
}

#[test]
fn servers_are_heard_over_both_transports_in_both_protocols() {
    for is_modern in [false, true] {
        let port = Server::start(is_modern);
        let stdio = format!("bash -c 'exec 3<>/dev/tcp/127.0.0.1/{port}; cat <&3 & cat >&3'");
        for server in [stdio, format!("http://127.0.0.1:{port}/mcp 'X-Pass: for $WHOM'")] {
            let bench = Bench::new().env("WHOM", "me").set("mcp_servers", &format!("s={server}"));
            let bench = bench.with(|it| it.secrets = Secrets::default().with(["hunter2-hunter2"]));
            let names = bench.run([done()]).last().tools.clone();
            let odd = names.last().unwrap();
            assert!(odd.starts_with("mcp__s__bad_name_"), "{names:?}");
            // Neither `meet` is answered until both have been asked.
            let meetings =
                Turn::call("mcp__s__meet", json!({})).and_call("mcp__s__meet", json!({}));
            let echoes = Turn::call("mcp__s__echo", json!({"n": "2"})).and_call(odd, json!({}));
            let run = bench.run([meetings, echoes, done()]);
            assert_eq!(
                run.last().results(),
                ["met", "met", r#"{"n":2} [redacted]"#, "{} [redacted]"]
            );
            let ends: Vec<_> =
                run.tool_ends().iter().map(|end| (end.read_only, end.result.is_error)).collect();
            assert_eq!(ends, [(true, false), (true, false), (false, false), (false, true)]);
        }
    }
}

#[test]
fn a_semicolon_parts_two_servers_unless_it_is_quoted() {
    let bench = Bench::new().set("mcp_servers", r#"a=sh -c 'x; y' \;; b=two;"#);
    let servers = json!(bench.config.settings.mcp_servers);
    assert_eq!(servers, json!({"a": ["sh", "-c", "x; y", ";"], "b": ["two"]}));
}

#[test]
fn a_server_that_cannot_start_is_reported_before_any_model_call() {
    let port = Server::start(false);
    let cases = [
        ("no-such-program".into(), "cannot run `no-such-program`"),
        ("sh -c 'echo needs a licence >&2'".into(), "\nneeds a licence"),
        (format!("http://127.0.0.1:{port}"), "403"),
        (format!("http://127.0.0.1:{port} --flag"), "must be a header"),
        (format!("http://127.0.0.1:{port} 'X-Pass: $MY_API_KEY'"), "`$MY_API_KEY` is not set, or"),
    ];
    for (server, reason) in cases {
        let bench = Bench::new().env("MY_API_KEY", "for me");
        let run = bench.set("mcp_servers", &format!("docs={server}")).run([]);
        assert!(matches!(run.report.ending, Ending::Refused(_)) && run.requests.is_empty());
        assert!(
            run.reason().contains("`docs`") && run.reason().contains(reason),
            "{}",
            run.reason()
        );
    }
}
