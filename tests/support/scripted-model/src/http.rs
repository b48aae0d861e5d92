//! Just enough HTTP to choose where a body is split, stalls or breaks.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::thread;
use std::time::Duration;

use serde_json::json;

#[derive(Clone)]
pub struct Request {
    pub path: String,
    /// By lower-case name.
    pub headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
}

#[derive(Clone, Debug)]
pub(crate) struct Response {
    pub status: u16,
    pub content_type: &'static str,
    pub body: String,
    pub delivery: Delivery,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Delivery {
    pub headers: Vec<(String, String)>,
    pub bytewise: bool,
    /// This many comments come first, this far apart.
    pub keep_alives: (u32, Duration),
    /// Happens in place of the rest of the body, after this fraction of it.
    pub fault: Option<(Fault, f64)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fault {
    /// Not even a status line is sent.
    Hang,
    Stall,
    Drop,
    EndEarly,
}

pub(crate) fn read(stream: &mut TcpStream) -> io::Result<Request> {
    let mut reader = BufReader::new(stream);
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        if reader.read_until(b'\n', &mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let mut slots = [httparse::EMPTY_HEADER; 64];
    let mut request = httparse::Request::new(&mut slots);
    request.parse(&head).map_err(io::Error::other)?;
    let headers: BTreeMap<_, String> = (request.headers.iter())
        .map(|header| (header.name.to_lowercase(), String::from_utf8_lossy(header.value).into()))
        .collect();
    let length = headers.get("content-length").and_then(|length| length.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    Ok(Request { path: request.path.unwrap_or_default().into(), headers, body })
}

impl Response {
    pub fn new(status: u16, content_type: &'static str, body: String) -> Self {
        Self { status, content_type, body, delivery: Delivery::default() }
    }

    pub fn error(status: u16, kind: &str, message: &str) -> Self {
        let body = json!({"type": "error", "error": {"type": kind, "message": message}});
        Self::new(status, "application/json", body.to_string())
    }

    pub fn send(self, mut stream: TcpStream) -> io::Result<()> {
        let Self { status, content_type, body, delivery } = self;
        let (fault, fraction) = delivery.fault.unzip();
        if fault == Some(Fault::Hang) {
            return wait_for_hang_up(stream);
        }
        stream.set_nodelay(true)?;
        let mut head = format!("HTTP/1.1 {status} Scripted\r\ncontent-type: {content_type}\r\n");
        head.extend(delivery.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
        head += "connection: close\r\ntransfer-encoding: chunked\r\n\r\n";
        stream.write_all(head.as_bytes())?;
        for _ in 0..delivery.keep_alives.0 {
            stream.write_all(&chunk(b": still here\n\n"))?;
            thread::sleep(delivery.keep_alives.1);
        }
        let body = &body.as_bytes()[..(body.len() as f64 * fraction.unwrap_or(1.0)) as usize];
        let size = if delivery.bytewise { 1 } else { body.len().max(1) };
        stream.write_all(&body.chunks(size).flat_map(chunk).collect::<Vec<_>>())?;
        match fault {
            Some(Fault::Stall) => wait_for_hang_up(stream),
            Some(Fault::Drop) => Ok(()),
            _ => stream.write_all(&chunk(b"")),
        }
    }
}

fn chunk(bytes: &[u8]) -> Vec<u8> {
    [format!("{:x}\r\n", bytes.len()).as_bytes(), bytes, b"\r\n"].concat()
}

fn wait_for_hang_up(mut stream: TcpStream) -> io::Result<()> {
    io::copy(&mut stream, &mut io::sink()).map(drop)
}
