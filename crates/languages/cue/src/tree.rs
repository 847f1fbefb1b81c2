//! The syntax tree. It borrows from the source, and its spans count bytes of the source.

/// A range of bytes in the source.
pub type Span = std::ops::Range<usize>;

/// A whole source.
#[derive(Debug)]
pub struct File<'s> {
    pub source: &'s str,
    /// The name in the `package` clause.
    pub package: Option<Ident<'s>>,
    pub imports: Vec<Import<'s>>,
    /// The offset at which the `package` clause and the imports have ended, or 0.
    pub preamble_end: usize,
    pub declarations: Vec<Declaration<'s>>,
}

/// One imported package.
#[derive(Debug)]
pub struct Import<'s> {
    /// The name written before the path.
    pub alias: Option<Ident<'s>>,
    pub path: String,
    /// The alias and the path, without the keyword.
    pub span: Span,
}

impl Import<'_> {
    /// The name by which the file knows the package.
    pub fn name(&self) -> &str {
        let last = self.path.rsplit(['/', ':']).next().unwrap_or_default();
        self.alias.as_ref().map_or(last.split('@').next().unwrap_or(last), |alias| alias.name)
    }
}

/// A name, with its `#` or `_` if it has one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ident<'s> {
    pub name: &'s str,
    pub span: Span,
}

/// What a file or a struct is made of.
#[derive(Debug)]
pub enum Declaration<'s> {
    Field(Box<Field<'s>>),
    /// An expression by itself.
    Embedding(Expr<'s>),
    Let(Box<Let<'s>>),
    Comprehension(Box<Comprehension<'s>>),
    /// `...`
    Ellipsis(Span),
    /// `@name(…)`
    Attribute(Span),
}

/// `label: value`. In `a: b: 1` the value of `a` is a struct without braces.
#[derive(Debug)]
pub struct Field<'s> {
    /// The lines of the comment directly above, each without its `//`. Those above `a: b: 1` are `a`'s.
    pub comments: Vec<&'s str>,
    /// The comment that follows the field on its last line, without its `//`.
    pub line_comment: Option<&'s str>,
    /// The `X` of `X=label: value`.
    pub alias: Option<Ident<'s>>,
    pub label: Label<'s>,
    /// The label, without its alias, `?` or `!`.
    pub label_span: Span,
    pub presence: Presence,
    /// The `X` of `label: X=value`.
    pub value_alias: Option<Ident<'s>>,
    pub value: Expr<'s>,
    pub attributes: Vec<Span>,
    /// From the alias or the label to the last attribute, without comments.
    pub span: Span,
}

impl Field<'_> {
    /// The label, if it is an identifier or a plain string.
    pub fn name(&self) -> Option<&str> {
        match &self.label {
            Label::Ident(name) => Some(name),
            Label::String(name) => Some(name),
            Label::Dynamic(_) | Label::Pattern(..) => None,
        }
    }
}

/// What stands before a field's colon.
#[derive(Debug)]
pub enum Label<'s> {
    Ident(&'s str),
    /// A quoted label, decoded. It declares no name.
    String(String),
    /// `(expression)`, or a string with an interpolation.
    Dynamic(Expr<'s>),
    /// `[expression]` or `[X=expression]`
    Pattern(Option<Ident<'s>>, Expr<'s>),
}

/// The mark after a label.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Presence {
    Regular,
    /// `?`
    Optional,
    /// `!`
    Required,
}

/// `let name = value`
#[derive(Debug)]
pub struct Let<'s> {
    pub name: Ident<'s>,
    pub value: Expr<'s>,
    pub span: Span,
}

/// Clauses, and the struct that they yield.
#[derive(Debug)]
pub struct Comprehension<'s> {
    pub clauses: Vec<Clause<'s>>,
    pub body: Vec<Declaration<'s>>,
    /// The body with its braces.
    pub body_span: Span,
    pub span: Span,
}

/// One step of a comprehension.
#[derive(Debug)]
pub enum Clause<'s> {
    For { key: Option<Ident<'s>>, value: Ident<'s>, source: Expr<'s> },
    If(Expr<'s>),
    Let(Let<'s>),
}

/// An expression and its place.
#[derive(Debug)]
pub struct Expr<'s> {
    pub kind: Kind<'s>,
    pub span: Span,
}

/// The forms of an expression.
#[derive(Debug)]
pub enum Kind<'s> {
    /// `_|_`
    Bottom,
    Null,
    Bool(bool),
    /// A number as it is written.
    Number(&'s str),
    /// A string, decoded.
    String(String),
    /// Bytes in single quotes, decoded.
    Bytes(Vec<u8>),
    /// A string or bytes, by the expressions in it.
    Interpolation(Vec<Expr<'s>>),
    /// A reference, or a predeclared name such as `_`, `int` or `len`.
    Ident(&'s str),
    /// `braces` is false for the `b: 1` of `a: b: 1`.
    Struct {
        declarations: Vec<Declaration<'s>>,
        braces: bool,
    },
    List(Vec<Element<'s>>),
    Paren(Box<Expr<'s>>),
    /// `base.name` or `base."name"`
    Selector {
        base: Box<Expr<'s>>,
        name: String,
        name_span: Span,
    },
    /// `base[index]`
    Index(Box<Expr<'s>>, Box<Expr<'s>>),
    /// `base[low:high]`
    Slice(Box<Expr<'s>>, Option<Box<Expr<'s>>>, Option<Box<Expr<'s>>>),
    Call(Box<Expr<'s>>, Vec<Expr<'s>>),
    /// An operator as it is written, and its operand. `*` marks a default.
    Unary(&'s str, Box<Expr<'s>>),
    /// Operands joined from the left by operators of one precedence, each as it is written.
    Binary(Box<Expr<'s>>, Vec<(&'s str, Expr<'s>)>),
}

/// What a list is made of.
#[derive(Debug)]
pub enum Element<'s> {
    Value(Expr<'s>),
    Comprehension(Box<Comprehension<'s>>),
    /// `...` or `...type`, which ends the list.
    Ellipsis(Option<Expr<'s>>),
}
