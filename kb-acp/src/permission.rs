//! What an agent that asks may do. It is what the other presets allow: the workspace's
//! files, kb's own tools, and the commands that `allow` lists.

use crate::args::Args;
use crate::{calls, tools};
use agent_client_protocol::v1::schema::*;
use kb_board::Toolset;
use std::path::{Component, Path, PathBuf};

/// Why the call may not be made, if it may not.
pub fn objection(args: &Args, call: &ToolCall) -> Option<String> {
    use ToolKind::*;
    let toolset = match call.kind {
        Execute => Some(Toolset::Terminal),
        Read | Search | Edit | Delete | Move => Some(Toolset::File),
        Fetch => Some(Toolset::Web),
        _ => None,
    };
    if let Some(toolset) = toolset.filter(|&toolset| !has(toolset)) {
        return Some(format!("this run's toolsets lack {toolset}"));
    }
    let here = std::env::current_dir().unwrap_or_default();
    let mut paths = call.locations.iter().map(|place| resolved(&here.join(&place.path)));
    let is_allowed = match call.kind {
        Execute => {
            return tools::objection_to_command(
                &calls::denial(call).input,
                (!args.unrestricted).then_some(&args.allow),
            );
        }
        _ if args.unrestricted => true,
        Read | Search => paths
            .all(|path| args.readable.iter().chain([&here]).any(|folder| path.starts_with(folder))),
        // Git would run what is written to its own directory.
        Edit | Delete | Move => {
            !call.locations.is_empty()
                && paths.all(|path| path.starts_with(&here) && !path.starts_with(here.join(".git")))
        }
        Think => true,
        _ => is_kbs_own(call),
    };
    (!is_allowed).then(|| format!("only `unrestricted` or `sandbox` allows this: {}", call.title))
}

fn has(toolset: Toolset) -> bool {
    std::env::var("KB_TOOLSETS")
        .map_or(true, |names| names.split(',').any(|name| name == toolset.as_str()))
}

/// As Claude Code, OpenCode and Gemini CLI name a tool of the MCP server `kb`.
fn is_kbs_own(call: &ToolCall) -> bool {
    let name = call.name.as_ref().unwrap_or(&call.title);
    name.starts_with("mcp__kb__")
        || name.starts_with("kb_")
        || call.tool_call_id.0.starts_with("mcp_kb_")
}

/// With the links followed in as much of it as exists. One that climbs from a folder that is missing leads nowhere.
fn resolved(path: &Path) -> PathBuf {
    let real = path
        .ancestors()
        .find_map(|start| Some(start.canonicalize().ok()?.join(path.strip_prefix(start).ok()?)));
    let is_plain = |real: &PathBuf| {
        !real.components().any(|part| part == Component::ParentDir) && !real.is_symlink()
    };
    real.filter(is_plain).unwrap_or_default()
}

/// It picks an option that holds for this call alone, since the next must be judged too.
pub fn answer(options: &[PermissionOption], is_granted: bool) -> RequestPermissionResponse {
    let kind =
        if is_granted { PermissionOptionKind::AllowOnce } else { PermissionOptionKind::RejectOnce };
    RequestPermissionResponse::new(match options.iter().find(|option| option.kind == kind) {
        Some(option) => RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(
            option.option_id.clone(),
        )),
        None => RequestPermissionOutcome::Cancelled,
    })
}
