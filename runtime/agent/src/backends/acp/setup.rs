//! From the first greeting to a session that has the node's model and effort.

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema::{
    AuthenticateRequest, ClientCapabilities, InitializeRequest, LoadSessionRequest,
    NewSessionRequest, SessionConfigKind, SessionConfigOption, SessionConfigOptionCategory,
    SessionConfigSelectOptions, SessionId, SessionUpdate, SetSessionConfigOptionRequest,
};
use agent_client_protocol::{Error, Result};
use dip_llm::Effort;
use serde_json::{Map, json};

use super::failure::{LOG_IN_FIRST, UNKNOWN_MODEL};
use super::{Connection, Queue, launch};
use crate::backends::external::{Conversation, Maker};

/// Codex's way to log in with the key in its environment.
const BY_KEY: &str = "api-key";

pub async fn open(
    connection: &Connection,
    queue: &mut Queue,
    conversation: &mut Conversation<'_>,
    maker: Option<Maker>,
) -> Result<SessionId> {
    let hello = InitializeRequest::new(ProtocolVersion::V1).client_capabilities(abilities(maker));
    let agent = connection.send_request(hello).block_task().await?;
    if agent.protocol_version != ProtocolVersion::V1 {
        let version = agent.protocol_version;
        return Err(Error::new(-32600, format!("it speaks ACP version {version}, not 1")));
    }
    if !agent.agent_capabilities.load_session && conversation.session().is_some() {
        conversation.start_again().await;
    }
    let takes_key = agent.auth_methods.iter().any(|method| &*method.id().0 == BY_KEY);
    let (id, options) = match begin(connection, queue, conversation, maker).await {
        Err(error) if i32::from(error.code) == LOG_IN_FIRST && takes_key => {
            let login = connection.send_request(AuthenticateRequest::new(BY_KEY));
            login.block_task().await.map_err(|_| error)?;
            conversation.log.warn("the agent had no login, so it has stored your API key as one");
            begin(connection, queue, conversation, maker).await?
        }
        begun => begun?,
    };
    let mut session = Session { connection, id, options };
    session.choose_model(conversation, maker).await?;
    if let Some(effort) = conversation.log.config.effort
        && !session.choose_effort(effort).await?
    {
        conversation.log.warn(format!("the agent cannot be set to `reasoning_effort: {effort}`"));
    }
    if maker == Some(Maker::Claude) {
        // Its default pays a second model to approve each call. This mode asks us.
        session.choose(SessionConfigOptionCategory::Mode, |mode| mode == "default").await?;
    }
    Ok(session.id)
}

/// Without this extension Codex reports a failure as if it were the model's answer.
fn abilities(maker: Option<Maker>) -> ClientCapabilities {
    let failures = json!({"air": {"version": 1, "capabilities": ["sessionFailure"]}});
    let meta = Map::from_iter([("jetbrains".into(), failures)]);
    ClientCapabilities::new().meta((maker == Some(Maker::Codex)).then_some(meta))
}

/// Loads the earlier session if there is one, and else makes one.
async fn begin(
    connection: &Connection,
    queue: &mut Queue,
    conversation: &mut Conversation<'_>,
    maker: Option<Maker>,
) -> Result<(SessionId, Vec<SessionConfigOption>)> {
    let config = conversation.log.config;
    let directory = config.shell.directory.canonicalize().map_err(Error::into_internal_error)?;
    let meta = (maker == Some(Maker::Claude)).then(|| launch::session_meta(conversation.log));
    if let Some(id) = conversation.session().map(|id| SessionId::new(id.to_owned())) {
        let load = LoadSessionRequest::new(id.clone(), &directory).meta(meta.clone());
        match connection.send_request(load).block_task().await {
            Ok(loaded) if has_replayed(queue) => {
                return Ok((id, loaded.config_options.unwrap_or_default()));
            }
            Err(error) if i32::from(error.code) == LOG_IN_FIRST => return Err(error),
            // The agents have no common code for a session that is gone.
            _ => {}
        }
    }
    let new = NewSessionRequest::new(directory).meta(meta);
    let new = connection.send_request(new).block_task().await?;
    // Only now, so that an agent which cannot work at all loses nothing.
    if conversation.session().is_some() {
        conversation.start_again().await;
    }
    Ok((new.session_id, new.config_options.unwrap_or_default()))
}

/// An agent tells the history of a session that it loads. Codex also loads one that has lost its own.
fn has_replayed(queue: &mut Queue) -> bool {
    let mut told = std::iter::from_fn(|| queue.try_recv().ok());
    told.any(|notification| matches!(notification.update, SessionUpdate::UserMessageChunk(_)))
}

struct Session<'a> {
    connection: &'a Connection,
    id: SessionId,
    options: Vec<SessionConfigOption>,
}

impl Session<'_> {
    async fn choose_model(
        &mut self,
        conversation: &mut Conversation<'_>,
        maker: Option<Maker>,
    ) -> Result<()> {
        const MODEL: SessionConfigOptionCategory = SessionConfigOptionCategory::Model;
        let (log, config) = (conversation.log, conversation.log.config);
        let model = &config.target.model;
        let is_named = |value: &str| value == model || value.ends_with(&format!("/{model}"));
        let is_chosen = config.names_model && self.choose(MODEL, is_named).await?;
        match (self.offer(&MODEL), config.names_model) {
            (Some(offer), false) if maker != Some(Maker::Claude) => {
                conversation.meter.runs(offer.current);
            }
            // The makers' programs were given the model when they were started.
            _ if is_chosen || maker.is_some() => {}
            (Some(offer), _) => {
                let offered = offer.values.join(", ");
                return Err(Error::new(
                    UNKNOWN_MODEL,
                    format!("it has no {model}, only {offered}"),
                ));
            }
            (None, true) => {
                log.warn(format!("the agent offers no choice, so it may not run {model}"))
            }
            (None, false) => {}
        }
        Ok(())
    }

    async fn choose_effort(&mut self, effort: Effort) -> Result<bool> {
        const LEVEL: SessionConfigOptionCategory = SessionConfigOptionCategory::ThoughtLevel;
        let [exact, at_least_low] = [effort, effort.max(Effort::Low)].map(|it| it.to_string());
        Ok(self.choose(LEVEL, |level| level == exact).await?
            || self.choose(LEVEL, |level| level == at_least_low).await?)
    }

    /// Whether the agent has a value that fits.
    async fn choose(
        &mut self,
        category: SessionConfigOptionCategory,
        fits: impl Fn(&str) -> bool,
    ) -> Result<bool> {
        let Some(offer) = self.offer(&category) else { return Ok(false) };
        let Some(&value) = offer.values.iter().find(|value| fits(value)) else { return Ok(false) };
        if value != offer.current {
            let (session, option) = (self.id.clone(), offer.option.id.clone());
            let request = SetSessionConfigOptionRequest::new(session, option, value);
            self.options = self.connection.send_request(request).block_task().await?.config_options;
        }
        Ok(true)
    }

    fn offer(&self, category: &SessionConfigOptionCategory) -> Option<Offer<'_>> {
        let option = self.options.iter().find(|it| it.category.as_ref() == Some(category))?;
        let SessionConfigKind::Select(select) = &option.kind else { return None };
        let choices: Vec<_> = match &select.options {
            SessionConfigSelectOptions::Ungrouped(choices) => choices.iter().collect(),
            SessionConfigSelectOptions::Grouped(groups) => {
                groups.iter().flat_map(|group| &group.options).collect()
            }
            _ => Vec::new(),
        };
        let values = choices.into_iter().map(|choice| &*choice.value.0).collect();
        Some(Offer { option, current: &select.current_value.0, values })
    }
}

struct Offer<'a> {
    option: &'a SessionConfigOption,
    current: &'a str,
    values: Vec<&'a str>,
}
