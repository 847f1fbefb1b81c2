//! Checks a syntax tree's types and turns it into a plan, in one pass.

mod calls;
mod constants;
mod extensions;
mod literals;
pub(crate) mod macros;
mod names;
mod paths;
mod unify;

use std::sync::Arc;

use self::unify::Unifier;
use crate::error::Refusal;
use crate::plan::{Constant, Node};
use crate::program::{Compiled, Needs};
use crate::syntax::{Expr, Kind, parse};
use crate::{Declarations, Dialect, Program, Type};

/// How deep an expression and the lazy variables under it may nest together.
const MAX_TOTAL_HEIGHT: usize = 400;

/// Boxed, to keep the frames of the recursion small.
type Checked = Result<Box<Typed>, Refusal>;

struct Typed {
    node: Node,
    of_type: Type,
}

fn typed(node: Node, of_type: Type) -> Checked {
    Ok(Box::new(Typed { node, of_type }))
}

struct Local<'s> {
    name: &'s str,
    of_type: Type,
    read: bool,
    /// Whether it is the variable of a `cel.bind`.
    is_bound: bool,
}

struct Checker<'d, 's> {
    declarations: &'d Declarations,
    types: Unifier,
    locals: Vec<Local<'s>>,
    needs: Needs,
    steps: usize,
    /// How far below the root the expression in hand is.
    depth: usize,
    /// The deepest that evaluation goes through a lazy variable.
    lazy_height: usize,
    /// Parts of literals whose types must turn out the same, with where the second is.
    alike: Vec<(usize, Type, Type)>,
    /// Literals under a call of `format` may mix types.
    in_format: bool,
    /// The memory of the regular expressions compiled so far.
    regex_bytes: usize,
}

pub(crate) fn compile(
    declarations: &Declarations,
    source: &str,
    wanted: &[Type],
) -> Result<Program, Refusal> {
    let plain = declarations.dialect != Dialect::Kubernetes;
    let expr = parse(source, plain)?;
    let mut checker = Checker {
        declarations,
        types: Unifier::default(),
        locals: Vec::new(),
        needs: Needs::default(),
        steps: 0,
        depth: 0,
        lazy_height: 0,
        alike: Vec::new(),
        in_format: false,
        regex_bytes: 0,
    };
    let Typed { node: root, of_type } = *checker.check(&expr)?;
    checker.check_literals_are_uniform()?;
    let result_type = checker.types.finish(&of_type);
    checker.check_type_sizes(expr.at)?;
    if !wanted.is_empty() && !wanted.contains(&result_type) {
        return Err(wrong_result(expr.at, wanted, &result_type));
    }
    let Checker { needs, steps, lazy_height, regex_bytes, .. } = checker;
    let (source, height) = (source.to_owned(), lazy_height.max(expr.height));
    Ok(Program(Arc::new(Compiled {
        source,
        cache_lines: crate::prefetch::cache_lines(&root),
        root,
        result_type,
        needs,
        steps,
        height,
        plain,
        regex_bytes,
    })))
}

fn wrong_result(at: usize, wanted: &[Type], got: &Type) -> Refusal {
    let names = wanted.iter().map(Type::to_string).collect::<Vec<_>>().join(" ");
    let names = if wanted.len() == 1 { names } else { format!("one of [{names}]") };
    let advice = match (got, wanted) {
        (Type::Dyn, [Type::Bool, ..]) => ": compare it with true",
        (Type::Dyn, [Type::String, ..]) => ": put it in string()",
        _ => "",
    };
    Refusal::new(at, format!("must evaluate to {names} but got {got}{advice}"))
}

impl<'s> Checker<'_, 's> {
    fn check(&mut self, expr: &Expr<'s>) -> Checked {
        self.steps += 1;
        self.depth += 1;
        let at = expr.at;
        let checked = match &*expr.kind {
            Kind::Literal(constant) => literal(constant),
            Kind::Name { .. } | Kind::Select { .. } => self.name_or_select(expr),
            Kind::Index { operands, optional } => self.index(at, operands, *optional),
            Kind::Call { name, method, args } => self.call(at, name, *method, args),
            Kind::Logic { decisive, terms } => self.logic(*decisive, terms),
            Kind::Conditional(parts) => self.conditional(at, parts),
            Kind::List(items) => self.list(at, items, &mut Vec::new()),
            Kind::Map(entries) => self.map(at, entries),
            Kind::Object { name, fields } => self.object(at, name, fields),
        };
        self.depth -= 1;
        self.check_type_sizes(at).and(checked)
    }

    fn check_type_sizes(&self, at: usize) -> Result<(), Refusal> {
        if self.types.overflowed() {
            return Err(Refusal::new(at, "the type of this expression is too large to check"));
        }
        Ok(())
    }

    fn check_all(&mut self, all: &[Expr<'s>]) -> Result<(Vec<Node>, Vec<Type>), Refusal> {
        let (mut nodes, mut types) = (Vec::new(), Vec::new());
        for expr in all {
            let checked = self.check(expr)?;
            nodes.push(checked.node);
            types.push(checked.of_type);
        }
        Ok((nodes, types))
    }

    fn is_strict(&self) -> bool {
        self.declarations.dialect == Dialect::Kubernetes
    }

    fn is_unchecked(&self) -> bool {
        self.declarations.dialect == Dialect::Unchecked
    }

    fn mismatch(&self, at: usize, wanted: &Type, found: &Type) -> Refusal {
        let (wanted, found) = (self.types.finish(wanted), self.types.finish(found));
        Refusal::new(at, format!("expected type '{wanted}' but found '{found}'"))
    }

    fn require(&mut self, at: usize, found: &Type, wanted: &Type) -> Result<(), Refusal> {
        if self.types.agree([(found, wanted)]) || self.is_unchecked() {
            Ok(())
        } else {
            Err(self.mismatch(at, wanted, found))
        }
    }

    fn condition(&mut self, expr: &Expr<'s>) -> Result<Node, Refusal> {
        let checked = self.check(expr)?;
        self.require(expr.at, &checked.of_type, &Type::Bool).map(|()| checked.node)
    }

    fn unknown(&mut self) -> Type {
        Type::Unknown(self.types.fresh(1))
    }

    fn logic(&mut self, decisive: bool, all: &[Expr<'s>]) -> Checked {
        let mut terms = Vec::new();
        for term in all {
            terms.push(self.condition(term)?);
        }
        typed(Node::Logic { decisive, terms: terms.into() }, Type::Bool)
    }

    fn conditional(&mut self, at: usize, parts: &[Expr<'s>; 3]) -> Checked {
        let (nodes, types) = self.check_all(parts)?;
        let of_type = self.resolve(at, "_?_:_", false, &types)?.1;
        let mut nodes: Box<[Node; 3]> = fixed(at, nodes)?;
        nodes.iter_mut().skip(1).for_each(paths::inline);
        typed(Node::Conditional(nodes), of_type)
    }
}

/// The operands of an operator, whose number the grammar or a signature has settled.
fn fixed<const N: usize>(at: usize, nodes: Vec<Node>) -> Result<Box<[Node; N]>, Refusal> {
    nodes.try_into().map_err(|_| Refusal::new(at, "wrong number of arguments"))
}

fn literal(constant: &Constant) -> Checked {
    let of_type = match constant {
        Constant::Null => Type::Null,
        Constant::Bool(_) => Type::Bool,
        Constant::Int(_) => Type::Int,
        Constant::Uint(_) => Type::Uint,
        Constant::Double(_) => Type::Double,
        Constant::Text(_) => Type::String,
        Constant::Bytes(_) => Type::Bytes,
        _ => Type::Dyn,
    };
    typed(Node::Constant(constant.clone()), of_type)
}
