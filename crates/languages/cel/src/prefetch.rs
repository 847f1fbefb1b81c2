//! Lists the memory of a plan, with that of the variables which it reads.

use portcullis_prefetch::CacheLines;

use crate::plan::{Constant, Key, Lazy, Node, Part};

pub(crate) fn cache_lines(root: &Node) -> CacheLines {
    CacheLines::of(|lines| below(root, lines))
}

fn nodes(list: &[Node], lines: &mut CacheLines) {
    lines.add(list);
    list.iter().for_each(|node| below(node, lines));
}

fn node(node: &Node, lines: &mut CacheLines) {
    nodes(std::slice::from_ref(node), lines);
}

/// What a node points to.
fn below(parent: &Node, lines: &mut CacheLines) {
    match parent {
        Node::Constant(Constant::Text(text)) if text.is_heap_allocated() => {
            lines.add(text.as_str())
        }
        Node::Free(inner) | Node::Not(inner) => node(inner, lines),
        Node::Bind(operands)
        | Node::Equal { operands, .. }
        | Node::Fallback { operands, .. }
        | Node::MapOptional { operands, .. } => nodes(&**operands, lines),
        Node::Logic { terms, .. } => nodes(terms, lines),
        Node::Conditional(parts) => nodes(&**parts, lines),
        Node::Path(path) => {
            lines.add(&**path);
            below(&path.start, lines);
            for step in &path.steps {
                match &step.key {
                    Key::Field(_) => {}
                    Key::Computed(key) => node(key, lines),
                    Key::Lazy(lazy) => variable(lazy, lines),
                }
            }
        }
        Node::Call(call) => {
            lines.add(&**call);
            call.args.iter().for_each(|argument| below(argument, lines));
        }
        Node::List(items) => parts(items, lines),
        Node::Map(entries) => parts(entries, lines),
        Node::Loop(plan) => {
            lines.add(&**plan);
            let children = [&plan.range].into_iter().chain(&plan.condition).chain(&plan.result);
            children.for_each(|child| below(child, lines));
        }
        _ => {}
    }
}

fn parts<K>(list: &[Part<K>], lines: &mut CacheLines) {
    lines.add(list);
    list.iter().for_each(|part| below(&part.value, lines));
}

fn variable(lazy: &Lazy, lines: &mut CacheLines) {
    lines.add(lazy);
    if let Ok(program) = &lazy.program {
        lines.add(&*program.0);
        lines.add_all(&program.0.cache_lines);
    }
}
