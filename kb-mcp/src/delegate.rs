//! The `delegate` tool runs `kb-delegate`. The children stop when that process
//! does, and it stops when the call is cancelled or this server goes.

use anyhow::{Result, bail};
use kb_host::{launch, sandbox::door};
use kb_ops::Client;
use rmcp::model::ProgressNotificationParam;
use rmcp::{RoleServer, service::RequestContext};
use std::process::Stdio;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

pub async fn call(
    client: &Client,
    request: String,
    context: RequestContext<RoleServer>,
) -> Result<String> {
    let mut command = tokio::process::Command::new(launch::tools_dir()?.join("kb-delegate"));
    command
        .arg("-")
        .env("KB_BOARD", client.home.path())
        .envs(client.actor.lease().map(|lease| ("KB_LEASE", lease.reveal())));
    // It too answers the sandbox, but is handed no socket.
    command.envs(door::is_call().then_some((door::CALL_VARIABLE, "1")));
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()?;
    let (Some(mut stdin), Some(stderr)) = (child.stdin.take(), child.stderr.take()) else {
        bail!("no pipe to kb-delegate")
    };
    // If it stops reading, it says why.
    _ = stdin.write_all(request.as_bytes()).await;
    drop(stdin);

    let forward = async {
        let mut lines = BufReader::new(stderr).lines();
        let mut last = String::new();
        let mut count = 0.0;
        while let Ok(Some(line)) = lines.next_line().await {
            last = line;
            count += 1.0;
            if let Some(token) = context.meta.get_progress_token() {
                _ = context
                    .peer
                    .notify_progress(
                        ProgressNotificationParam::new(token, count).with_message(&last),
                    )
                    .await;
            }
        }
        last
    };
    let (output, complaint) = tokio::select! {
        both = async { tokio::join!(child.wait_with_output(), forward) } => both,
        () = context.ct.cancelled() => bail!("the call was cancelled"),
    };
    match output? {
        output if output.status.success() => Ok(String::from_utf8(output.stdout)?),
        _ => bail!(complaint),
    }
}
