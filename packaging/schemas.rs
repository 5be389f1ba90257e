//! Writes the folder `schemas` anew, from the types that the tools read and print.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Map, Value, json};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../schemas");

fn all() -> Vec<(&'static str, String)> {
    vec![
        ("attachment", output::<kb_board::Attachment>("What `kb attach` prints.")),
        ("comment", output::<kb_board::rules::notes::Sent>("What `kb comment` prints.")),
        ("delegate-call", input::<kb_delegate::Request>("What `kb-delegate -` reads.")),
        ("delegate-results", output::<kb_delegate::Results>("What `kb-delegate` prints.")),
        ("delivery", output::<kb_notify::Delivery>("A line of `kb-notify`.")),
        ("forge", output::<kb_forge::Line>("A line of `kb-forge`.")),
        ("doctor", output::<kb_ops::needs::Finding>("A line of `kb doctor`.")),
        ("event", output::<kb_board::Event>("What `kb events` prints.")),
        (
            "export",
            output::<kb_board::store::Item>(
                "A line of `kb export`: an object with one of these fields.",
            ),
        ),
        ("host", output::<kb::HostLine>("A line of `kb hosts` or `kb drain`.")),
        ("inbox", output::<kb_board::Comment>("A line of `kb inbox`.")),
        (
            "new-task",
            input::<kb_board::Spec>(
                "What `kb add` reads. It needs a title or a command, from here or from a flag.",
            ),
        ),
        (
            "notification",
            output::<kb_notify::Message>("What an exec sink reads, and a webhook's `data`."),
        ),
        ("report", output::<kb::Report>("What `kb report` prints.")),
        ("run", output::<kb_board::Run>("One attempt at a task.")),
        ("salvage", output::<kb_salvage::Record>("What `kb-salvage` prints.")),
        ("schedule", output::<kb_board::Schedule>("A line of `kb schedules` or `kb add --every`.")),
        ("show", output::<kb_ops::show::Shown>("What `kb show` prints.")),
        ("status", output::<kb_ops::view::Overview>("What `kb status` prints.")),
        (
            "task",
            output::<kb_board::Task>(
                "What `kb list`, `kb add` and the commands that steer a task print.",
            ),
        ),
        (
            "tick",
            output::<kb_stages::Printed>("A line of the five stages, `kb run` or `kb-heartbeat`."),
        ),
    ]
}

fn input<T: JsonSchema>(description: &str) -> String {
    generate::<T>(SchemaSettings::draft2020_12().for_deserialize(), description)
}

/// It leaves room for the fields of later releases.
fn output<T: JsonSchema>(description: &str) -> String {
    generate::<T>(SchemaSettings::draft2020_12().for_serialize(), description)
}

/// Each file stands alone.
fn generate<T: JsonSchema>(mut settings: SchemaSettings, description: &str) -> String {
    settings.inline_subschemas = true;
    let generator = settings.with_transform(RecursiveTransform(drop_rust_details)).into_generator();
    let mut schema = generator.into_root_schema_for::<T>();
    schema.remove("title");
    name_fields_of_variants(&mut schema);
    schema.insert("description".into(), description.into());
    format!("{:#}\n", schema.to_value())
}

/// So that `properties` names every field that a line can have, whichever kind of line it is.
fn name_fields_of_variants(schema: &mut Schema) {
    let variants = schema.get("oneOf").and_then(Value::as_array).cloned().unwrap_or_default();
    for name in
        variants.iter().filter_map(|variant| variant["properties"].as_object()).flat_map(Map::keys)
    {
        let all = schema.ensure_object().entry("properties").or_insert(json!({}));
        if all[name].is_null() {
            all[name] = true.into();
        }
    }
}

/// A number's width, and a value that only stands in for a missing field of an old export.
fn drop_rust_details(schema: &mut Schema) {
    schema.remove("default");
    if schema.get("format").is_some_and(|format| format != "date-time") {
        schema.remove("format");
    }
}

fn main() -> std::io::Result<()> {
    all()
        .into_iter()
        .try_for_each(|(name, text)| std::fs::write(format!("{FOLDER}/{name}.json"), text))
}

#[test]
fn the_schemas_are_those_of_todays_types() {
    assert_eq!(std::fs::read_dir(FOLDER).unwrap().count(), all().len());
    for (name, text) in all() {
        let stored = std::fs::read_to_string(format!("{FOLDER}/{name}.json")).unwrap();
        assert!(stored == text, "{name}.json is out of date; run `cargo run --example schemas`");
    }
}
