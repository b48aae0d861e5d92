//! The tools of MCP servers, over stdio or HTTP.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::process::Stdio;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use dip_exec::{DRAIN, Environment, Process, Shell, Tail};
use dip_llm::ToolDefinition;
use futures_util::future::{BoxFuture, try_join_all};
use regex::Regex;
use reqwest::Url;
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::model::{
    CallToolRequestParams, CallToolResult, ClientCapabilities, ClientConfig, ContentBlock,
    Implementation, ProtocolVersion, ResourceContents,
};
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, RunningService};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{IntoTransport, StreamableHttpClientTransport};
use rmcp::{RoleClient, ServiceError};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::tool::{Answer, Context, Effect, Output, Tool};
use super::{ToolError, files};
use crate::{Config, Ending, text};

/// `npx` may have to download the server first.
const LONGEST_START: Duration = Duration::from_secs(120);
const LONGEST_CALL: Duration = Duration::from_secs(600);
const LONGEST_STOP: Duration = Duration::from_secs(2);
/// What every provider takes.
const LONGEST_NAME: usize = 64;

type Connection = RunningService<RoleClient, ClientConfig>;

pub struct Server {
    name: String,
    connection: Arc<Connection>,
    tools: Vec<rmcp::model::Tool>,
    process: Option<Process>,
}

#[derive(Debug, thiserror::Error)]
#[error("the MCP server `{name}` could not start: {cause}{said}")]
pub struct StartError {
    name: String,
    cause: Box<Cause>,
    /// The end of its standard error.
    said: String,
}

#[derive(Debug, thiserror::Error)]
enum Cause {
    #[error("cannot run `{0}`: {1}")]
    Program(String, std::io::Error),
    #[error("its address is not a URL")]
    Address,
    #[error("{0}")]
    Client(String),
    #[error(
        "each word after its address must be a header, such as \"Authorization: Bearer $NAME\""
    )]
    Header,
    #[error("`${0}` is not set, or is a secret that commands are not given")]
    Variable(String),
    #[error("the sandbox allows no network")]
    NoNetwork,
    #[error("it did not answer in {LONGEST_START:?}")]
    Silent,
    #[error(transparent)]
    Handshake(#[from] Box<ClientInitializeError>),
    #[error("it did not list its tools: {0}")]
    Listing(#[from] ServiceError),
}

/// Starts all of an agent's servers at once. A program runs as its commands do.
pub async fn start(config: &Config, shell: &Shell) -> Result<Vec<Server>, StartError> {
    let start = async |(name, words): (&String, &Vec<String>)| {
        let stderr = Arc::new(Tail::new(2_000));
        let started = timeout(LONGEST_START, Server::start(name, words, shell, &stderr)).await;
        let cause = match started {
            Ok(Ok(server)) => return Ok(server),
            Ok(Err(cause)) => Box::new(cause),
            Err(_) => Box::new(Cause::Silent),
        };
        tokio::time::sleep(DRAIN).await;
        let said = config.secrets.redact_captured(stderr.captured()).text;
        let said = if said.trim().is_empty() { said } else { format!("\n{said}") };
        Err(StartError { name: name.clone(), cause, said: said.trim_end().into() })
    };
    let mut starting = Vec::new();
    for server in &config.settings.mcp_servers {
        starting.push(start(server));
    }
    try_join_all(starting).await
}

impl Server {
    async fn start(
        name: &str,
        words: &[String],
        shell: &Shell,
        stderr: &Arc<Tail>,
    ) -> Result<Self, Cause> {
        let (first, rest) = words.split_first().ok_or(Cause::Address)?;
        let (connection, process) = if first.starts_with("http://") || first.starts_with("https://")
        {
            (connect(over_http(first, rest, shell)?).await?, None)
        } else {
            let unusable = |error| Cause::Program(first.clone(), error);
            let mut process = shell.spawn(first, rest, Stdio::piped()).map_err(unusable)?;
            let (child, stderr) = (&mut process.child, Arc::clone(stderr));
            let pipes = child.stdout.take().zip(child.stdin.take());
            let pipes = pipes.ok_or_else(|| unusable(std::io::ErrorKind::BrokenPipe.into()))?;
            let pipe = child.stderr.take();
            tokio::spawn(async move { stderr.fill(pipe).await });
            (connect(pipes).await?, Some(process))
        };
        let tools = connection.list_all_tools().await?;
        Ok(Self { name: name.into(), connection: Arc::new(connection), tools, process })
    }

    pub fn tools(&self) -> impl Iterator<Item = Box<dyn Tool>> {
        self.tools.iter().map(|tool| -> Box<dyn Tool> {
            let (name, connection) = (full_name(&self.name, &tool.name), self.connection.clone());
            Box::new(Served { name, tool: tool.clone(), connection })
        })
    }

    /// Closes the connection, which tells a program to end, and gives it a moment to.
    pub async fn stop(self) {
        let closing = async {
            self.connection.cancellation_token().cancel();
            match (self.process, Arc::into_inner(self.connection)) {
                (Some(mut process), _) => _ = process.child.wait().await,
                (None, Some(connection)) => _ = connection.waiting().await,
                (None, None) => {}
            }
        };
        _ = timeout(LONGEST_STOP, closing).await;
    }
}

/// Speaks the newest protocol, and else the last one that began with `initialize`.
async fn connect<E: std::error::Error + Send + Sync + 'static, A>(
    transport: impl IntoTransport<RoleClient, E, A>,
) -> Result<Connection, Box<ClientInitializeError>> {
    let dip = Implementation::new("dip", env!("CARGO_PKG_VERSION"));
    let lifecycle = ClientLifecycleMode::Auto {
        preferred_versions: vec![ProtocolVersion::LATEST],
        legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
    };
    let client = ClientConfig::new(ClientCapabilities::default(), dip);
    rmcp::service::serve_client_with_lifecycle(client, transport, lifecycle).await.map_err(Box::new)
}

fn over_http(
    address: &str,
    headers: &[String],
    shell: &Shell,
) -> Result<StreamableHttpClientTransport<reqwest::Client>, Cause> {
    if shell.sandbox.as_ref().is_some_and(|sandbox| sandbox.is_strict()) {
        return Err(Cause::NoNetwork);
    }
    let url = Url::parse(address).map_err(|_| Cause::Address)?;
    let client = dip_llm::http_client(&url).map_err(|error| Cause::Client(error.to_string()))?;
    let headers = headers.iter().map(|word| header(word, &shell.environment));
    let headers: HashMap<_, _> = headers.collect::<Result<_, _>>()?;
    let config = StreamableHttpClientTransportConfig::with_uri(address).custom_headers(headers);
    Ok(StreamableHttpClientTransport::with_client(client, config))
}

/// `Name: value`, in which `$NAME` is a variable that commands are given too.
fn header(word: &str, environment: &Environment) -> Result<(HeaderName, HeaderValue), Cause> {
    static VARIABLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\$[A-Za-z_][A-Za-z0-9_]*").expect("the pattern is sound"));
    let (name, written) = word.split_once(':').ok_or(Cause::Header)?;
    let (mut value, mut done) = (String::new(), 0);
    for variable in VARIABLE.find_iter(written) {
        let name = &variable.as_str()[1..];
        let text = environment.get(name).ok_or_else(|| Cause::Variable(name.into()))?;
        value.extend([&written[done..variable.start()], text]);
        done = variable.end();
    }
    value += &written[done..];
    name.trim().parse().ok().zip(value.trim().parse().ok()).ok_or(Cause::Header)
}

/// As Claude Code names it, so that one prompt serves both backends.
fn full_name(server: &str, tool: &str) -> String {
    let name = format!("mcp__{server}__{tool}");
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    if name.len() <= LONGEST_NAME && name.chars().all(is_allowed) {
        return name;
    }
    let mut digest = DefaultHasher::new();
    name.hash(&mut digest);
    let plain = name.chars().map(|c| if is_allowed(c) { c } else { '_' });
    format!("{}_{:06x}", String::from_iter(plain.take(LONGEST_NAME - 7)), digest.finish() >> 40)
}

struct Served {
    name: String,
    tool: rmcp::model::Tool,
    connection: Arc<Connection>,
}

impl Tool for Served {
    fn name(&self) -> &str {
        &self.name
    }

    fn definition(&self) -> ToolDefinition {
        let mut parameters = (*self.tool.input_schema).clone();
        parameters.shift_remove("$schema");
        parameters.entry("type").or_insert(json!("object"));
        parameters.entry("properties").or_insert(json!({}));
        let description = self.tool.description.as_deref().unwrap_or(&self.tool.name).into();
        ToolDefinition { name: self.name.clone(), description, parameters: parameters.into() }
    }

    fn effect(&self) -> Effect {
        let only_reads = self.tool.annotations.as_ref().and_then(|hints| hints.read_only_hint);
        if only_reads == Some(true) { Effect::Talks } else { Effect::Runs }
    }

    fn call<'a>(&'a self, input: Value, context: &'a Context<'a>) -> BoxFuture<'a, Answer> {
        Box::pin(async move {
            if context.config.secrets.would_be_lost("", &input.to_string()) {
                return Err(ToolError::LosesSecret);
            }
            let arguments = serde_json::from_value(input)
                .map_err(|error| ToolError::Arguments(self.name.clone(), error))?;
            let request = CallToolRequestParams::new(self.tool.name.clone());
            let call = self.connection.call_tool(request.with_arguments(arguments));
            let failure =
                match context.cancel.run_until_cancelled(timeout(LONGEST_CALL, call)).await {
                    None => return Err(ToolError::Stopped(Ending::Cancelled)),
                    Some(Ok(Ok(result))) => return answer(result),
                    Some(Ok(Err(error))) => format!("The server failed: {error}"),
                    Some(Err(_)) => format!("The server did not answer in {LONGEST_CALL:?}."),
                };
            Err(ToolError::Failed(failure))
        })
    }
}

fn answer(result: CallToolResult) -> Answer {
    let (mut texts, mut images) = (Vec::new(), Vec::new());
    for block in result.content {
        let output = match block {
            ContentBlock::Text(block) => block.text.into(),
            ContentBlock::Image(image) => {
                files::encoded_image(&image.data).unwrap_or_else(|error| error.to_string().into())
            }
            ContentBlock::ResourceLink(link) => format!("[a link to {}]", link.uri).into(),
            ContentBlock::Resource(embedded) => match embedded.resource {
                ResourceContents::TextResourceContents { text, .. } => text.into(),
                _ => Output::from("[a binary resource, which cannot be shown]".to_owned()),
            },
            _ => Output::from("[content of a kind that cannot be shown]".to_owned()),
        };
        texts.push(output.text);
        images.extend(output.images);
    }
    let text = match (text::lines(texts), result.structured_content) {
        (text, _) if !text.is_empty() => text,
        (_, Some(structured)) => structured.to_string(),
        (_, None) => "[no output]".into(),
    };
    match result.is_error {
        Some(true) => Err(ToolError::Failed(text)),
        _ => Ok(Output { text, images, exit_code: None }),
    }
}
