//! The tools. Their results are kept small, since they land in a model's context.

use crate::delegate;
use crate::params::{self, Name};
use anyhow::Result;
use kb_board::rules::{lease, notes::Sent};
use kb_board::store::TaskFilter;
use kb_board::*;
use kb_cli::input;
use kb_ops::{Change, Client, Remark};
use kb_prompts::handover;
use rmcp::handler::server::{router::tool::ToolRouter, wrapper::Parameters};
use rmcp::model::{Implementation, ServerCapabilities, ServerConfig};
use rmcp::service::RequestContext;
use rmcp::{RoleServer, ServerHandler, tool, tool_handler, tool_router};
use serde_json::{Value, json};
use std::sync::Arc;

const PAGE: u32 = 100;
/// How much of each part of an attempt `salvage` gives.
const SALVAGE_ROOM: usize = 8 << 10;

type Answer = std::result::Result<String, String>;

#[derive(Clone)]
pub struct Server {
    client: Arc<Client>,

    tool_router: ToolRouter<Self>,
}

impl Server {
    pub fn new(client: Client, is_leaf: bool) -> Self {
        let mut tool_router = Self::tool_router();
        if is_leaf {
            tool_router.remove_route("delegate");
        }
        Self { client: Arc::new(client), tool_router }
    }

    async fn change(&self, task: Option<Name>, change: Change) -> Answer {
        self.call(|client| {
            Ok(briefly(&[client.change_one(named(client, task)?, change)?]).remove(0))
        })
        .await
    }

    /// Off the protocol's thread, since the board may keep a call waiting.
    async fn call(&self, work: impl FnOnce(&Client) -> Result<Value> + Send + 'static) -> Answer {
        let client = self.client.clone();
        match tokio::task::spawn_blocking(move || work(&client))
            .await
            .map_err(|error| error.to_string())?
        {
            Ok(Value::String(prose)) => Ok(prose),
            Ok(record) => Ok(record.to_string()),
            Err(error) => Err(format!("{error:#}")),
        }
    }
}

#[tool_router]
impl Server {
    #[tool(
        description = "Show a task with its attempts, comments and attachments.",
        annotations(read_only_hint = true)
    )]
    async fn show(&self, Parameters(params): Parameters<params::Show>) -> Answer {
        self.call(|client| {
            let name = named(client, params.task)?;
            let mut shown = json!(client.show(&mut client.home.open()?, &name)?);
            for list in ["runs", "reviews"] {
                for run in shown[list]
                    .as_array_mut()
                    .into_iter()
                    .flatten()
                    .filter_map(Value::as_object_mut)
                {
                    run.retain(|field, value| {
                        !value.is_null() && field != "salvage" && field != "limits"
                    });
                }
            }
            Ok(shown)
        })
        .await
    }

    #[tool(description = "List tasks, 100 at a time.", annotations(read_only_hint = true))]
    async fn list(&self, Parameters(params): Parameters<params::List>) -> Answer {
        self.call(move |client| {
            let status =
                params.status.map(|status| status.parse()).transpose().map_err(Error::Invalid)?;
            let filter = TaskFilter {
                statuses: Vec::from_iter(status),
                assignee: params.assignee,
                tenant: params.tenant,
                ..TaskFilter::default()
            };
            let tasks = client.home.open()?.read(|tx| {
                tx.tasks(
                    &TaskFilter { only: client.visible(tx)?, ..filter },
                    TaskId(params.after.unwrap_or(0)),
                    PAGE,
                )
            })?;
            let next = tasks.get(PAGE as usize - 1).map(|last| last.id);
            Ok(json!({"tasks": briefly(&tasks), "next": next}))
        })
        .await
    }

    #[tool(description = "Add tasks to the board, all or none.")]
    async fn add(&self, Parameters(params): Parameters<params::Add>) -> Answer {
        self.call(move |client| {
            // One to a line, so that an error's line is the task's place in the list.
            let parse = |(line, task)| {
                Ok(Spec {
                    line: Some(line),
                    ..input::parse(line, json!(task).to_string().as_bytes())?
                })
            };
            let specs: Vec<Spec> = (1..).zip(params.tasks).map(parse).collect::<Result<_>>()?;
            let added = client.add(specs)?.tasks;
            let tasks: Vec<_> = client
                .home
                .open()?
                .read(|tx| added.iter().map(|added| tx.task(added.id)).collect())?;
            Ok(json!({"tasks": briefly(&tasks)}))
        })
        .await
    }

    #[tool(description = "Hand work to fresh sub-agents, wait, and get all their results. \
                          Give one goal, or tasks to run side by side. \
                          They share your directory and see nothing of your conversation.")]
    async fn delegate(
        &self,
        Parameters(params): Parameters<params::Delegate>,
        context: RequestContext<RoleServer>,
    ) -> Answer {
        delegate::call(&self.client, json!(params).to_string(), context)
            .await
            .map_err(|error| format!("{error:#}"))
    }

    #[tool(description = "Set a goal. A planner turns it into tasks, which wait for `accept`.")]
    async fn plan(&self, Parameters(goal): Parameters<kb_ops::Goal>) -> Answer {
        self.call(|client| Ok(json!({"task": client.plan_from(goal)?}))).await
    }

    #[tool(description = "Make one task wait until another is done.")]
    async fn link(&self, Parameters(params): Parameters<params::Link>) -> Answer {
        self.call(|client| {
            let child =
                client.change_one(params.child.into(), Change::Link(params.parent.into()))?;
            Ok(briefly(&[child]).remove(0))
        })
        .await
    }

    #[tool(description = "Leave a comment on a task, for its worker and its later attempts.")]
    async fn comment(&self, Parameters(params): Parameters<params::Comment>) -> Answer {
        self.call(move |client| {
            let name = named(client, params.task)?;
            let remark = Remark { body: params.text, author: None, interrupts: params.interrupt };
            let Sent { comment, delivery } = client.comment(&[name], remark)?.remove(0);
            Ok(json!({"task": comment.task, "comment": comment.id, "delivery": delivery}))
        })
        .await
    }

    #[tool(description = "Read the comments that have come since you began your task.")]
    async fn inbox(&self) -> Answer {
        self.call(|client| Ok(json!({"comments": client.inbox()?}))).await
    }

    #[tool(description = "Report progress on your task. Call it after each real step.")]
    async fn heartbeat(&self, Parameters(params): Parameters<params::Heartbeat>) -> Answer {
        self.call(|client| {
            let progress = params
                .progress
                .map(|progress| progress.parse())
                .transpose()
                .map_err(Error::Invalid)?;
            let run = client.heartbeat(Beat {
                note: params.note,
                progress,
                checkpoint: params.checkpoint.map(Value::Object),
            })?;
            Ok(json!({"task": run.task, "run": run.id, "expires_at": run.expires_at, "comments": client.news_for(&run)}))
        })
        .await
    }

    #[tool(description = "Report a task as done. If it is your own, end your turn afterwards.")]
    async fn complete(&self, Parameters(params): Parameters<params::Complete>) -> Answer {
        let verdict = Verdict {
            kind: VerdictKind::Completed,
            text: params.summary,
            metadata: params.metadata.map(Value::Object),
            options: Vec::new(),
        };
        self.call(|client| give(client, params.task, verdict)).await
    }

    #[tool(
        description = "Report that a task needs a person. If it is your own, end your turn afterwards."
    )]
    async fn block(&self, Parameters(params): Parameters<params::Block>) -> Answer {
        let verdict = Verdict {
            options: params.options,
            ..Verdict::new(VerdictKind::Blocked, Some(params.reason))
        };
        self.call(|client| give(client, params.task, verdict)).await
    }

    #[tool(description = "Reply to a blocked task's question. That unblocks it.")]
    async fn answer(&self, Parameters(params): Parameters<params::Answer>) -> Answer {
        self.change(Some(params.task), Change::Answer(params.text)).await
    }

    #[tool(
        description = "Accept work or a plan that is in review. If you are its reviewer, end your turn afterwards."
    )]
    async fn accept(&self, Parameters(params): Parameters<params::Accept>) -> Answer {
        self.change(
            params.task,
            Change::Accept(kb_ops::Terms { summary: params.summary, ..Default::default() }),
        )
        .await
    }

    #[tool(
        description = "Send back work or a plan that is in review. If you are its reviewer, end your turn afterwards."
    )]
    async fn reject(&self, Parameters(params): Parameters<params::Reject>) -> Answer {
        self.change(params.task, Change::Reject(params.reason)).await
    }

    #[tool(
        description = "Stop a task's worker, and hold the task so that you can work in its workspace. End with complete, block or release."
    )]
    async fn take(&self, Parameters(params): Parameters<params::Other>) -> Answer {
        self.call(|client| {
        let takeover = kb_stages::take::take(&client.home, &params.task.into(), &client.actor, None)?;
        let directions = takeover.directions(&client.home);
        Ok(json!({"task": takeover.run.task, "workspace": takeover.plan.workspace, "directions": directions}))
    }).await
    }

    #[tool(
        description = "Hand back a task that you have taken, or stop a worker. The task is queued again, and no failure is counted."
    )]
    async fn release(&self, Parameters(params): Parameters<params::Other>) -> Answer {
        self.change(Some(params.task), Change::Release).await
    }

    #[tool(
        description = "Keep a copy of a file with a task, for people and for the tasks after it."
    )]
    async fn attach(&self, Parameters(params): Parameters<params::Attach>) -> Answer {
        self.call(move |client| {
            Ok(json!(client.attach(&named(client, params.task)?, params.path.as_ref())?))
        })
        .await
    }

    #[tool(
        description = "Read what an attempt at a task produced: its note, checkpoint and last output.",
        annotations(read_only_hint = true)
    )]
    async fn salvage(&self, Parameters(params): Parameters<params::Salvage>) -> Answer {
        self.call(move |client| {
            let (_, run, salvage) = kb_ops::salvage(
                client,
                &mut client.home.open()?,
                &named(client, params.task)?,
                params.run.map(RunId),
            )?;
            Ok(handover::attempt(&run, Some(&salvage), SALVAGE_ROOM).into())
        })
        .await
    }
}

#[tool_handler(router = self.tool_router)]
impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let instructions = match self.client.actor.lease() {
            Some(_) => {
                "You are working on one task of a kb board. Call heartbeat as you go, and end as your brief says."
            }
            None => {
                "A kb board of tasks that workers run unattended. \
                 Plan with add and link; watch with list, show and salvage."
            }
        };
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("kb", env!("CARGO_PKG_VERSION")))
            .with_instructions(instructions)
    }
}

/// The task that is named, or else the run's own.
fn named(client: &Client, name: Option<Name>) -> Result<TaskRef> {
    match (name, client.actor.lease()) {
        (Some(name), _) => Ok(name.into()),
        (None, Some(lease)) => {
            Ok(TaskRef::Id(client.home.open()?.read(|tx| lease::run_of(tx, lease))?.task))
        }
        (None, None) => Err(invalid!("name a `task`, by its id or its key").into()),
    }
}

fn give(client: &Client, name: Option<Name>, verdict: Verdict) -> Result<Value> {
    let kind = verdict.kind;
    let tasks = client.give_verdict(name.map(|name| vec![name.into()]), verdict)?;
    Ok(json!({"task": tasks[0].id, "recorded": kind}))
}

fn briefly(tasks: &[Task]) -> Vec<Value> {
    let short =
        |text: &Option<String>| text.as_deref().map(|text| text::head(text, 300).to_owned());
    let record = |task: &Task| {
        json!({
            "id": task.id, "key": task.key, "title": task.title, "status": task.status, "assignee": task.assignee,
            "parents": task.parents, "reason": short(&task.reason), "result": short(&task.result),
            "question": task.question, "landed": task.landed.as_ref().map(|landed| &landed.target.branch),
        })
    };
    tasks.iter().map(record).collect()
}
