//! One conversation with the agent: opening it, its turns, and all that comes in between.

use crate::args::Args;
use crate::calls::Calls;
use crate::{permission, tools};
use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::*;
use agent_client_protocol::{Agent, Error};
use futures::StreamExt;
use futures::channel::mpsc::UnboundedReceiver;
use futures::future::{Either, select};
use kb_agents::{Event, Tokens};
use kb_board::Outage;
use kb_cli::output;
use std::pin::pin;

pub enum Input {
    Update(Box<SessionNotification>),
    /// With the way to answer it.
    Permission(Box<RequestPermissionRequest>, Box<dyn FnOnce(RequestPermissionResponse) + Send>),
    /// A signal asks this process to end.
    Stop,
    /// The time to start, or to stop, is up.
    Late,
}

pub enum Ending {
    Done,
    Stopped(i32),
    Failed(String),
    /// The agent's own error, or the connection's.
    Refused(Error),
}

/// The mode in which an agent asks before it acts, as the known ones name it.
const ASKING_MODE: &str = "default";
const AUTH_REQUIRED: i32 = -32000;
/// The brief follows, since an agent may forget all of a turn that is cancelled.
const CARRY_ON: &str = "Your turn was cut short only to tell you this. See what state your work is in, \
    and carry on from there. This was the task.\n\n";

pub struct Session<'a> {
    args: &'a Args,
    agent: ConnectionTo<Agent>,
    inputs: UnboundedReceiver<Input>,
    /// Set at the first prompt. Updates before that only replay an earlier conversation.
    id: Option<SessionId>,
    calls: Calls,
    /// Comments for which the turn has been cancelled.
    news: Option<String>,
    /// An agent that asks before it acts is cancelled only while it waits for an answer. Then no call is half
    /// done, and Gemini CLI keeps the turn, which it forgets if it is cancelled while its model speaks.
    has_asked: bool,
    is_stopping: bool,
    tokens: Tokens,
    /// The conversation's cost, as it was last said and as it was last passed on.
    cost: Option<f64>,
    billed: f64,
}

impl<'a> Session<'a> {
    pub fn new(
        args: &'a Args,
        agent: ConnectionTo<Agent>,
        inputs: UnboundedReceiver<Input>,
    ) -> Self {
        Self {
            args,
            agent,
            inputs,
            id: None,
            calls: Calls::default(),
            news: None,
            has_asked: false,
            is_stopping: false,
            tokens: Tokens::default(),
            cost: None,
            billed: args.spent,
        }
    }

    pub async fn work(mut self, prompt: String) -> Ending {
        self.converse(prompt).await.err().unwrap_or(Ending::Done)
    }

    /// The protocol has no way to add to a turn. So a comment cancels it between two tool calls, and is the next prompt.
    async fn converse(&mut self, brief: String) -> Result<(), Ending> {
        let mut prompt = brief.clone();
        let id = self.open().await?;
        self.id = Some(id.clone());
        loop {
            let request =
                PromptRequest::new(id.clone(), vec![ContentBlock::Text(TextContent::new(prompt))]);
            let answer = self.wait(self.agent.send_request(request).block_task()).await;
            if let Ok(PromptResponse { usage: Some(usage), .. }) = &answer {
                self.count(usage);
            }
            if self.is_stopping {
                return Err(Ending::Failed("it was stopped".into()));
            }
            self.calls = Calls::default();
            prompt = match (self.news.take(), answer) {
                // Some agents answer a turn that is cancelled with an error.
                (Some(news), _) => format!("{news}{CARRY_ON}{brief}"),
                (None, answer) => match answer?.stop_reason {
                    StopReason::EndTurn => match tools::news() {
                        Some(news) => news,
                        None => return Ok(()),
                    },
                    other => {
                        return Err(Ending::Failed(format!(
                            "it stopped short, with the reason {}",
                            serde_json::json!(other)
                        )));
                    }
                },
            };
        }
    }

    async fn open(&mut self) -> Result<SessionId, Ending> {
        let hello = self
            .wait(self.agent.send_request(InitializeRequest::new(ProtocolVersion::V1)).block_task())
            .await?;
        if hello.protocol_version != ProtocolVersion::V1 {
            return Err(Ending::Failed(format!(
                "the agent speaks version {} of the protocol, and kb only version 1",
                hello.protocol_version
            )));
        }
        let able = hello.agent_capabilities;
        let can_resume = able.session_capabilities.resume.is_some();
        let here = std::env::current_dir().map_err(|why| Ending::Failed(why.to_string()))?;
        let servers = Vec::from_iter(tools::mcp_server());
        let (id, modes, options) = match self.args.resume.clone().map(SessionId::new) {
            Some(id) if can_resume => {
                let request = ResumeSessionRequest::new(id.clone(), here).mcp_servers(servers);
                let session = self.wait(self.agent.send_request(request).block_task()).await?;
                (id, session.modes, session.config_options)
            }
            Some(id) if able.load_session => {
                let request = LoadSessionRequest::new(id.clone(), here).mcp_servers(servers);
                let session = self.wait(self.agent.send_request(request).block_task()).await?;
                (id, session.modes, session.config_options)
            }
            _ => {
                let request = NewSessionRequest::new(here).mcp_servers(servers);
                let session = self.wait(self.agent.send_request(request).block_task()).await?;
                (session.session_id, session.modes, session.config_options)
            }
        };
        if can_resume || able.load_session {
            tell(Event::Conversation { id: id.to_string() });
        }
        if modes.is_some_and(|modes| {
            modes
                .available_modes
                .iter()
                .any(|mode| &*mode.id.0 == ASKING_MODE && mode.id != modes.current_mode_id)
        }) {
            self.wait(
                self.agent
                    .send_request(SetSessionModeRequest::new(id.clone(), ASKING_MODE))
                    .block_task(),
            )
            .await?;
        }
        self.choose_model(&id, options.unwrap_or_default()).await?;
        Ok(id)
    }

    async fn choose_model(
        &mut self,
        id: &SessionId,
        options: Vec<SessionConfigOption>,
    ) -> Result<(), Ending> {
        let Some(model) = &self.args.model else { return Ok(()) };
        let Some(option) = options
            .into_iter()
            .find(|option| option.category == Some(SessionConfigOptionCategory::Model))
        else {
            tell(Event::Warned {
                text: "the agent offers no choice of model, so its `command` must name one".into(),
            });
            return Ok(());
        };
        let request = SetSessionConfigOptionRequest::new(
            id.clone(),
            option.id,
            SessionConfigValueId::new(model.clone()),
        );
        self.wait(self.agent.send_request(request).block_task()).await.map(drop)
    }

    /// Serves the agent until it has answered. What it sent before its answer is dealt with first.
    async fn wait<T>(
        &mut self,
        answer: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Ending> {
        let mut answer = pin!(answer);
        loop {
            match select(self.inputs.next(), answer.as_mut()).await {
                Either::Left((Some(input), _)) => self.take(input)?,
                Either::Left((None, answer)) => return answer.await.map_err(Ending::Refused),
                Either::Right((answer, _)) => return answer.map_err(Ending::Refused),
            }
        }
    }

    fn take(&mut self, input: Input) -> Result<(), Ending> {
        match input {
            Input::Update(notice) if Some(&notice.session_id) == self.id.as_ref() => {
                self.note(notice.update)
            }
            Input::Update(_) => {}
            Input::Permission(request, reply) => reply(self.permit(*request)),
            Input::Stop if self.id.is_some() => {
                self.is_stopping = true;
                self.cancel();
            }
            Input::Late if self.id.is_some() && !self.is_stopping => {}
            Input::Stop | Input::Late => {
                return Err(Ending::Failed(
                    "the agent did not answer in time; does its `command` start it in ACP mode?"
                        .into(),
                ));
            }
        }
        Ok(())
    }

    fn permit(&mut self, request: RequestPermissionRequest) -> RequestPermissionResponse {
        self.has_asked = true;
        self.cancel_for_news(Some(&request.tool_call.tool_call_id));
        if self.is_stopping || self.news.is_some() {
            return RequestPermissionResponse::new(RequestPermissionOutcome::Cancelled);
        }
        let (call, announcement) = self.calls.asks(request.tool_call);
        announcement.into_iter().for_each(tell);
        let objection = permission::objection(self.args, &call);
        if let Some(why) = &objection {
            tell(Event::Denied(crate::calls::denial(&call)));
            tell(Event::Warned { text: why.clone() });
        }
        permission::answer(&request.options, objection.is_none())
    }

    fn cancel_for_news(&mut self, asking: Option<&ToolCallId>) {
        if self.news.is_none() && !self.is_stopping && !self.calls.is_any_running(asking) {
            self.news = tools::news();
            if self.news.is_some() {
                self.cancel();
            }
        }
    }

    fn note(&mut self, update: SessionUpdate) {
        let change = match update {
            SessionUpdate::ToolCall(call) => call.into(),
            SessionUpdate::ToolCallUpdate(change) => change,
            SessionUpdate::AgentMessageChunk(ContentChunk {
                content: ContentBlock::Text(words),
                ..
            }) => return tell(Event::Said { text: words.text, is_piece: true }),
            SessionUpdate::AgentThoughtChunk(_) | SessionUpdate::Plan(_) => {
                return tell(Event::Working);
            }
            SessionUpdate::UsageUpdate(usage) => return self.note_usage(usage),
            _ => return,
        };
        let events = self.calls.update(change);
        let has_ended = events.iter().any(|event| matches!(event, Event::Got { .. }));
        events.into_iter().for_each(tell);
        if has_ended && !self.has_asked {
            self.cancel_for_news(None);
        }
    }

    fn note_usage(&mut self, usage: UsageUpdate) {
        tell(Event::Context { tokens: usage.used });
        let Some(cost) = usage.cost.filter(|cost| cost.currency == "USD").map(|cost| cost.amount)
        else {
            return;
        };
        // This agent counts afresh in each process.
        if self.cost.is_none() && cost < self.billed {
            self.billed = 0.0;
        }
        self.cost = Some(cost);
        self.bill();
    }

    fn count(&mut self, usage: &Usage) {
        let output = usage.output_tokens;
        // Agents differ in whether their input includes what was cached.
        let input = usage.total_tokens.saturating_sub(output).max(usage.input_tokens);
        self.tokens = self.tokens.plus(Tokens {
            input,
            cached: usage.cached_read_tokens.unwrap_or(0).min(input),
            output,
        });
        tell(Event::Counted(self.tokens));
        self.bill();
    }

    fn bill(&mut self) {
        if let Some(cost) = self.cost.filter(|cost| *cost >= self.billed) {
            tell(Event::Billed { usd: cost - self.billed });
            self.billed = cost;
        }
    }

    fn cancel(&self) {
        _ = self.id.clone().map(|id| self.agent.send_notification(CancelNotification::new(id)));
    }
}

/// With nobody to read it, the work still goes on.
fn tell(event: Event) {
    _ = output::json([event]);
}

pub fn explained(error: &Error) -> (String, Option<Outage>) {
    let details = error.data.as_ref().map_or(String::new(), |data| format!(": {data}"));
    let message = format!("{}{details}", error.message);
    let outage = match i32::from(error.code) {
        AUTH_REQUIRED => Some(Outage::Login),
        // Gemini CLI gives the HTTP status as the code, and 500 for any error that has none.
        status @ (400..=499 | 501..=599) => kb_agents::outage_of(Some(status as u64), &message),
        // These words are the protocol's own for any error, and say nothing of the service.
        _ => kb_agents::outage_of(None, message.trim_start_matches("Internal error")),
    };
    (message, outage)
}
