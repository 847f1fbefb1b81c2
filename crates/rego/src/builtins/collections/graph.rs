//! Graphs, given as an object from each node to its neighbours.

use std::collections::HashSet;

use crate::builtins::operands::gather;
use crate::builtins::{Args, Builtin, Call, Fault, Outcome};
use crate::value::{Array, Heap, Val};

pub(crate) const BUILTINS: &[Builtin] = &[
    Builtin::new("graph.reachable", 2, reachable),
    Builtin::new("graph.reachable_paths", 2, reachable_paths),
];

/// Nodes go by their place among the object's keys.
struct Graph<'a, 'h> {
    heap: &'h Heap<'a>,
    entries: Vec<(Val<'a>, Val<'a>)>,
}

impl<'a, 'h> Graph<'a, 'h> {
    /// The graph, and those of the starting nodes that are in it.
    fn read(heap: &'h Heap<'a>, args: Args<'a, '_>) -> Result<(Self, Vec<usize>), Fault> {
        let graph = Self { heap, entries: gather(heap, args.object(0)?.iter())? };
        let starts = graph.find_all(Some(args.array_or_set(1)?))?.into_iter().flatten().collect();
        Ok((graph, starts))
    }

    fn find_all(&self, names: Option<Array<'a>>) -> Result<Vec<Option<usize>>, Fault> {
        let find =
            |name| self.entries.binary_search_by(|entry| self.heap.compare(entry.0, name)).ok();
        gather(self.heap, names.into_iter().flat_map(|names| names.iter()).map(find))
    }

    /// `None` stands for a neighbour that is no key of the graph.
    fn neighbours(&self, node: usize) -> Result<Vec<Option<usize>>, Fault> {
        self.find_all(self.entries[node].1.as_sequence())
    }

    fn name(&self, node: usize) -> Val<'a> {
        self.entries[node].0
    }
}

fn reachable<'a>(call: &Call<'a, '_>, args: Args<'a, '_>) -> Outcome<'a> {
    let (graph, mut pending) = Graph::read(call, args)?;
    let mut is_reached = vec![false; graph.entries.len()];
    while let Some(node) = pending.pop() {
        if !std::mem::replace(&mut is_reached[node], true) {
            pending.extend(graph.neighbours(node)?.into_iter().flatten());
        }
    }
    let reached = (0..is_reached.len()).filter(|node| is_reached[*node]);
    Ok(call.sorted_set(&reached.map(|node| graph.name(node)).collect::<Vec<_>>())?)
}

fn reachable_paths<'a>(call: &Call<'a, '_>, args: Args<'a, '_>) -> Outcome<'a> {
    let (graph, starts) = Graph::read(call, args)?;
    let mut paths = Vec::new();
    for start in starts {
        let neighbours = graph.neighbours(start)?;
        if neighbours.is_empty() {
            paths.push(call.array(&[graph.name(start)])?);
        }
        for second in neighbours {
            explore(&graph, start, second, &mut paths)?;
        }
    }
    Ok(call.set(&mut paths)?)
}

/// Searches depth first. A path ends before any node that this search has left by an edge.
fn explore<'a>(
    graph: &Graph<'a, '_>,
    start: usize,
    second: Option<usize>,
    paths: &mut Vec<Val<'a>>,
) -> Result<(), Fault> {
    let (mut path, mut left) = (vec![graph.name(start)], HashSet::from([start]));
    // The next node, the node before it, and the length of the path up to that one.
    let mut pending = vec![(second, None, 1)];
    while let Some((next, before, length)) = pending.pop() {
        graph.heap.charge(2)?;
        path.truncate(length);
        if before.is_none() || next.is_none_or(|node| !left.contains(&node)) {
            left.extend(before);
            if let Some(node) = next {
                path.push(graph.name(node));
                let neighbours = graph.neighbours(node)?;
                pending.extend(neighbours.iter().rev().map(|next| (*next, Some(node), path.len())));
                if !neighbours.is_empty() {
                    continue;
                }
            }
        }
        paths.push(graph.heap.array(&path)?);
    }
    Ok(())
}
