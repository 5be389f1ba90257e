//! Markdown as a tree that the page turns into elements: a string, or `[tag, attributes, ...children]`.
//!
//! No markup is ever passed on. HTML stays text, an image is a link, and a link leads only to the web or to mail.

use kb_board::text;
use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::{Value, json};

/// What is nested deeper keeps its text and loses its form.
const DEEPEST: usize = 24;

pub fn tree(source: &str) -> Value {
    let source = text::inert(source);
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let mut open = vec![element("div", json!({"class": "markdown"}))];
    let mut too_deep = 0;
    for event in Parser::new_ext(&source, options) {
        let child = match event {
            Event::Start(_) if open.len() >= DEEPEST => {
                too_deep += 1;
                continue;
            }
            Event::End(_) if too_deep > 0 => {
                too_deep -= 1;
                continue;
            }
            Event::Start(tag) => {
                open.push(start(tag));
                continue;
            }
            Event::End(_) => open.pop().into(),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => json!(*text),
            Event::Code(text) => json!(["code", {}, *text]),
            Event::SoftBreak | Event::HardBreak => json!(["br", {}]),
            Event::Rule => json!(["hr", {}]),
            Event::TaskListMarker(is_done) => json!(if is_done { "☑ " } else { "☐ " }),
            _ => continue,
        };
        open.last_mut().into_iter().for_each(|parent| parent.push(child.clone()));
    }
    open.pop().into()
}

/// Its words alone, for where there is room for one line.
pub fn plain(source: &str) -> String {
    let words = |event| match event {
        Event::Text(text) | Event::Code(text) | Event::Html(text) | Event::InlineHtml(text) => {
            text.into_string()
        }
        Event::SoftBreak
        | Event::HardBreak
        | Event::Start(Tag::Paragraph | Tag::Item | Tag::Heading { .. } | Tag::CodeBlock(_)) => {
            " ".into()
        }
        _ => String::new(),
    };
    String::from_iter(Parser::new(source).map(words)).trim().into()
}

fn element(tag: &str, attributes: Value) -> Vec<Value> {
    vec![tag.into(), attributes]
}

fn start(tag: Tag) -> Vec<Value> {
    let name = match tag {
        Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
            if ["https://", "http://", "mailto:"].iter().any(|scheme| dest_url.starts_with(scheme))
            {
                return element(
                    "a",
                    json!({"href": *dest_url, "title": *dest_url, "target": "_blank", "rel": "noreferrer"}),
                );
            }
            "span"
        }
        Tag::List(Some(first)) => return element("ol", json!({"start": first})),
        Tag::TableHead => return element("tr", json!({"class": "head"})),
        Tag::Paragraph => "p",
        // The page's own headings stand above them.
        Tag::Heading { .. } => "h4",
        Tag::BlockQuote(_) => "blockquote",
        Tag::CodeBlock(_) | Tag::HtmlBlock => "pre",
        Tag::List(None) => "ul",
        Tag::Item => "li",
        Tag::Table(_) => "table",
        Tag::TableRow => "tr",
        Tag::TableCell => "td",
        Tag::Emphasis => "em",
        Tag::Strong => "strong",
        Tag::Strikethrough => "del",
        _ => "span",
    };
    element(name, json!({}))
}

/// Gives an object the field `markdown`, with a tree for each of these fields that has text.
pub fn add(object: &mut Value, fields: &[&str]) {
    let trees = fields.iter().filter_map(|&field| Some((field, tree(object[field].as_str()?))));
    object["markdown"] = Value::from_iter(trees);
}

#[test]
fn nothing_in_it_is_markup_or_is_fetched() {
    let shown = tree("**a** <b>b</b> ![c](https://example.com/c) [d](javascript:e)")[2].clone();
    assert_eq!(shown[2], json!(["strong", {}, "a"]));
    assert_eq!(
        [&shown[4], &shown[8][0], &shown[10]],
        [&json!("<b>"), &json!("a"), &json!(["span", {}, "d"])]
    );
    assert!(tree(&(">".repeat(100_000) + "deep")).to_string().contains("deep"));
}
