//! The agent's tool calls, each of which it describes a little at a time.

use agent_client_protocol::v1::schema::*;
use kb_agents::Event;
use kb_board::Denial;
use serde_json::{Value, json};
use std::collections::HashMap;

/// Those that have not ended, and whether each has been told of.
#[derive(Default)]
pub struct Calls(HashMap<ToolCallId, (ToolCall, bool)>);

impl Calls {
    /// `but` waits for permission, whatever its agent says of it.
    pub fn is_any_running(&self, but: Option<&ToolCallId>) -> bool {
        self.0.iter().any(|(id, (_, is_told))| *is_told && Some(id) != but)
    }

    /// A call is told of once its input is likely to be whole, and again at its end.
    pub fn update(&mut self, change: ToolCallUpdate) -> Vec<Event> {
        let id = change.tool_call_id.clone();
        let adds_input = self.0.contains_key(&id) && change.fields.raw_input.is_some();
        let (call, is_told) = self.merge(change);
        let mut events = Vec::new();
        if !*is_told && (adds_input || call.status != ToolCallStatus::Pending) {
            *is_told = true;
            events.push(announcement(call));
        }
        if matches!(call.status, ToolCallStatus::Completed | ToolCallStatus::Failed) {
            events.push(Event::Got { output: output_of(call) });
            self.0.remove(&id);
        }
        events
    }

    /// The whole of a call for which the agent asks permission, with the event if that is still owed.
    pub fn asks(&mut self, change: ToolCallUpdate) -> (ToolCall, Option<Event>) {
        let (call, is_told) = self.merge(change);
        let event = (!*is_told).then(|| announcement(call));
        *is_told = true;
        (call.clone(), event)
    }

    fn merge(&mut self, change: ToolCallUpdate) -> &mut (ToolCall, bool) {
        let id = change.tool_call_id;
        let known = self.0.entry(id.clone()).or_insert_with(|| (ToolCall::new(id, ""), false));
        known.0.update(change.fields);
        known
    }
}

fn announcement(call: &ToolCall) -> Event {
    let Denial { tool, input } = denial(call);
    Event::Called { tool, input }
}

/// Its tool and its input. An agent need not give either, and its title then stands for them.
pub fn denial(call: &ToolCall) -> Denial {
    let tool = match call.kind {
        ToolKind::Other => call.name.clone().unwrap_or(call.title.clone()),
        kind => json!(kind).as_str().unwrap_or_default().into(),
    };
    let given = call
        .raw_input
        .clone()
        .filter(|input| input.as_object().is_none_or(|fields| !fields.is_empty()));
    let input = match (given, call.locations.first()) {
        (Some(input), _) if call.kind != ToolKind::Execute || !input["command"].is_null() => input,
        _ if call.kind == ToolKind::Execute => json!({"command": call.title}),
        (_, Some(place)) => json!({"path": place.path}),
        _ => call.title.as_str().into(),
    };
    Denial { tool, input }
}

fn output_of(call: &ToolCall) -> String {
    let words = call.content.iter().filter_map(|part| match part {
        ToolCallContent::Content(Content { content: ContentBlock::Text(words), .. }) => {
            Some(&*words.text)
        }
        _ => None,
    });
    let raw = call.raw_output.as_ref().and_then(Value::as_str);
    raw.map_or_else(|| words.collect::<Vec<_>>().join("\n"), Into::into)
}
