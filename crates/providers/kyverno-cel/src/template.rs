//! The `template` of a GeneratingPolicy: YAML, perhaps with expressions in `(( … ))`.

use portcullis_cel::Program;
use portcullis_value::{Budget, Field, Source, Value, View, quote};
use serde_json::Value as Json;

use crate::compiling::Compiling;
use crate::evaluation::{Run, Stop};
use crate::policy::check_choice;

pub(crate) struct Template(Vec<Node>);

enum Node {
    Scalar(Json),
    List(Vec<Node>),
    Map(Vec<(String, Node)>),
    /// A placeholder that is a whole value, and keeps its type.
    Whole(Program),
    /// Texts, each with the placeholder that follows it.
    Text(Vec<(String, Option<Program>)>),
}

struct Reader<'r, 'f> {
    field: &'r Field<'r>,
    source: &'r Source,
    interpolates: bool,
    compiling: &'r mut Compiling<'f>,
}

impl Template {
    pub(crate) fn compile(template: &Field<'_>, compiling: &mut Compiling<'_>) -> Option<Self> {
        let (mode, field) = (template.get("interpolate"), template.get("value"));
        check_choice(&mode, ["none", "cel"], compiling.findings);
        let read = Source::decode(field.text().as_bytes()).map_err(|error| error.to_string());
        let read = read.and_then(|source| {
            let interpolates = mode.text() == "cel";
            Reader { field: &field, source: &source, interpolates, compiling }.documents()
        });
        read.map(Self).inspect_err(|problem| compiling.findings.refuse(&field, problem)).ok()
    }

    pub(crate) fn render<'a>(&'a self, run: &Run<'a>, budget: &Budget) -> Result<Vec<Json>, Stop> {
        let render = |(node, number): (&'a Node, usize)| {
            let rendered = node.render(run, budget).and_then(|object| match object {
                Json::Object(_) => Ok(object),
                _ => Err(Stop::Error("expected a mapping describing a resource".into())),
            });
            rendered.map_err(|stop| stop.during(format_args!("document {number}")))
        };
        self.0.iter().zip(1..).map(render).collect()
    }
}

impl Reader<'_, '_> {
    fn documents(&mut self) -> Result<Vec<Node>, String> {
        let mut documents = Vec::new();
        for piece in self.source.pieces() {
            let document = self.source.parse(&piece);
            let document = document.map_err(|error| format!("failed to parse YAML: {error}"))?;
            let Some(root) = document.root().present() else { continue };
            match self.node(root)? {
                node @ (Node::Map(_) | Node::Whole(_)) => documents.push(node),
                _ => return Err(self.at(root, "document must be a mapping describing a resource")),
            }
            let [version, kind] = ["apiVersion", "kind"].map(|key| root.get(key).text().to_owned());
            self.compiling.uses.kinds.insert((version, kind));
        }
        match documents[..] {
            [] => Err("template must contain at least one YAML document".into()),
            _ => Ok(documents),
        }
    }

    fn at(&self, value: Value<'_>, problem: impl std::fmt::Display) -> String {
        let offset = value.span().map_or(0, |span| span.range().start);
        format!("line {}: {problem}", self.source.position(offset).line)
    }

    fn node(&mut self, value: Value<'_>) -> Result<Node, String> {
        let written = value.span().and_then(|span| self.source.text().get(span.range()));
        Ok(match (value.view(), written) {
            (View::List, _) => {
                Node::List(value.items().map(|it| self.node(it)).collect::<Result<_, _>>()?)
            }
            (View::Map, _) => {
                let entries = value.entries().map(|(key, part)| {
                    if self.interpolates && key.replace("\\((", "").contains("((") {
                        return Err(self.at(part, "placeholders are not supported in mapping keys"));
                    }
                    Ok((key.to_owned(), self.node(part)?))
                });
                Node::Map(entries.collect::<Result<_, _>>()?)
            }
            (View::Text(text), _) if self.interpolates => {
                self.text(text).map_err(|problem| self.at(value, problem))?
            }
            // Kyverno reads templates as YAML 1.2, in which `yes` and `off` are strings.
            (View::Bool(_), Some(word)) if word.len() < 4 => Node::Scalar(word.into()),
            _ => Node::Scalar(value.to_json()),
        })
    }

    fn text(&mut self, text: &str) -> Result<Node, String> {
        let (mut parts, mut rest) = (Vec::new(), text);
        while let Some((before, after)) = rest.split_once("((") {
            if let Some(before) = before.strip_suffix('\\') {
                parts.push((format!("{before}(("), None));
                rest = after;
                continue;
            }
            let (source, after) = after.split_at(placeholder_length(after)?);
            let program = self.compiling.embedded(self.field, source.trim()).map_err(|error| {
                format!("invalid placeholder expression {}: {error}", quote(source.trim()))
            })?;
            rest = &after["))".len()..];
            if parts.is_empty() && before.is_empty() && rest.is_empty() {
                return Ok(Node::Whole(program));
            }
            parts.push((before.to_owned(), Some(program)));
        }
        parts.push((rest.to_owned(), None));
        Ok(Node::Text(parts))
    }
}

/// Up to the `))` that is in no string and closes no bracket of the expression.
fn placeholder_length(text: &str) -> Result<usize, &'static str> {
    let (mut bytes, mut depth, mut open_quote) = (text.bytes().enumerate(), 0_usize, None);
    while let Some((position, byte)) = bytes.next() {
        match (open_quote, byte) {
            (Some(_), b'\\') => drop(bytes.next()),
            (Some(mark), _) => open_quote = Some(mark).filter(|mark| *mark != byte),
            (None, b'"' | b'\'') => open_quote = Some(byte),
            (None, b'(') => depth += 1,
            (None, b')') if depth > 0 => depth -= 1,
            (None, b')') if text[position..].starts_with("))") => return Ok(position),
            (None, b')') => return Err("unbalanced parenthesis in placeholder"),
            (None, _) => {}
        }
    }
    Err("unterminated placeholder: missing closing '))'")
}

impl Node {
    fn render<'a>(&'a self, run: &Run<'a>, budget: &Budget) -> Result<Json, Stop> {
        let evaluate = |program: &'a Program| {
            run.evaluate(program).and_then(|value| run.sort(value.to_json())).map_err(|stop| {
                stop.during(format_args!(
                    "failed to evaluate placeholder {}",
                    quote(program.source())
                ))
            })
        };
        budget.charge(1)?;
        match self {
            Self::Scalar(json) => Ok(json.clone()),
            Self::List(items) => items.iter().map(|item| item.render(run, budget)).collect(),
            Self::Map(entries) => {
                entries.iter().map(|(key, node)| Ok((key, node.render(run, budget)?))).collect()
            }
            Self::Whole(program) => evaluate(program),
            Self::Text(parts) => {
                let mut text = String::new();
                for (literal, program) in parts {
                    text += literal;
                    let Some(program) = program else { continue };
                    text += &match evaluate(program)? {
                        Json::String(part) => part,
                        Json::Number(number) if number.is_f64() => {
                            portcullis_go::float::Shortest(number.as_f64().unwrap_or_default())
                                .to_string()
                        }
                        scalar @ (Json::Number(_) | Json::Bool(_)) => scalar.to_string(),
                        _ => {
                            let (source, rule) =
                                (quote(program.source()), "must evaluate to a scalar");
                            return Err(Stop::Error(format!(
                                "placeholder {source} embedded in a string {rule}"
                            )));
                        }
                    };
                }
                Ok(text.into())
            }
        }
    }
}
