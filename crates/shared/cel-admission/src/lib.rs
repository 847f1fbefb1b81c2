//! CEL over admission requests: what Kubernetes' policies, Gatekeeper's and ours have in common.
//!
//! Internal to Portcullis: this crate has no stable API.
//!
//! A [`Compiler`] turns the fields of a policy into programs, and reports faults in place.
//! [`Conditions`], [`Validations`] and [`Mutations`] are the parts of a policy, with Kubernetes'
//! meaning. Other programs run in an [`Evaluation`], which is made from [`Inputs`].
//!
//! An [`Abort`](portcullis_admission::Abort) is never an expression's own failure. That is a value,
//! since each provider has its own idea of what follows from it.

mod authorizer;
mod blame;
mod compiler;
mod conditions;
mod evaluation;
mod field_names;
mod mutations;
mod validations;

pub use blame::{field_at_fault, path_to};
pub use compiler::{Compiler, Names, Reads};
pub use conditions::{Conditions, Tested};
pub use evaluation::{Evaluation, FREE_SLOTS, Inputs, NAMESPACE, OBJECT, OLD_OBJECT, REQUEST};
pub use field_names::{FieldNames, ItemPaths, kinds_of};
pub use mutations::{MutationError, Mutations};
pub use validations::{Failure, Validations};
