//! The benchmarks. `scripts/bench` runs them, and `docs/reference/performance.md` has method and figures.
//!
//! Every server is a child of this program and listens on loopback. CPU time and memory are read
//! from `/proc`, so it runs on Linux only.
#![cfg(test)]

#[expect(dead_code, reason = "it is the tests' too")]
#[path = "../../tests/e2e/faults/abuse.rs"]
mod abuse;
mod against;
mod cel;
mod cluster;
mod faults;
mod gatekeeper;
mod growth;
mod images;
mod kyverno;
mod load;
mod members;
mod memory;
mod offline;
mod opa;
mod padding;
mod registry;
mod rejections;
mod scaling;
#[expect(dead_code, reason = "it is the tests' too")]
#[path = "../../tests/e2e/support/mod.rs"]
mod support;
mod teams;
mod workload;

use std::path::PathBuf;

use clap::{Parser, ValueEnum};

use workload::Library;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Benchmark {
    /// One typical admission policy, in process
    Cel,
    /// gatekeeper-library against `opa run --server`, at full speed and paced
    Gatekeeper,
    /// kyverno/policies: Pod Security against gatekeeper-library, and all of it loaded
    Kyverno,
    /// Ten and a hundred times as many constraints, and start-up
    Scaling,
    /// CPU time at ten times the size, which may be at most twelve times as much
    Growth,
    /// One member cluster of Karmada, and a hundred
    Members,
    /// One namespace with NamespaceRules, and a thousand
    Teams,
    /// gatekeeper-library, over a million reviews
    Memory,
    /// What it adds to a denial that rejections outlive a restart
    Rejections,
    /// `check` against conftest
    Offline,
    /// Behind a real API server: how soon a change is enforced and a denial is seen
    Cluster,
    /// Behind a real API server: how soon new namespaces have their generated objects
    Generation,
    /// An audit of many Pods: its memory, and admission's latency meanwhile
    Audit,
    /// Latency beside policies that never end, and memory under a flood
    Faults,
    /// What a cached verification of a signature adds to a review
    Images,
    /// Latency beside reviews that wait for a dead registry
    Registry,
    /// The library on Pods of up to 3 MB
    Padding,
    /// CPU per review and `check`, against the build that --other names
    Against,
}

#[derive(Parser)]
#[command(bin_name = "scripts/bench")]
struct Options {
    /// Those to run [default: all]
    benchmarks: Vec<Benchmark>,
    /// A checkout of open-policy-agent/gatekeeper-library
    #[arg(long, value_name = "DIR")]
    library: Option<PathBuf>,
    /// A checkout of kyverno/policies
    #[arg(long, value_name = "DIR")]
    kyverno_library: Option<PathBuf>,
    /// Gatekeeper's binary, as a further peer
    #[arg(long, value_name = "FILE")]
    gatekeeper: Option<PathBuf>,
    /// Another release build of portcullis
    #[arg(long, value_name = "FILE")]
    other: Option<PathBuf>,
    /// How many Pods to audit
    #[arg(long, value_name = "COUNT", default_value = "50000")]
    pods: usize,
    /// Only the cases of `growth` whose names begin like this
    #[arg(long, value_name = "NAME")]
    case: Vec<String>,
    /// Run no benchmark, and write link-order.ld from this release build, or from --other. It needs valgrind
    #[arg(long)]
    write_link_order: bool,
    /// Cargo passes it.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() {
    let options = Options::parse();
    let all = Benchmark::value_variants();
    let chosen = if options.benchmarks.is_empty() { all } else { &options.benchmarks };
    let caller = PathBuf::from(std::env::var_os("BENCH_CALLER").unwrap_or_default());
    if options.write_link_order {
        let binary = options.other.unwrap_or_else(|| env!("CARGO_BIN_EXE_portcullis").into());
        return cluster::link_order::write(&caller.join(binary));
    }
    let library = options.library.map(|checkout| Library::read(&caller.join(checkout)));
    for benchmark in chosen {
        println!("\n# {}", benchmark.to_possible_value().unwrap().get_name());
        match (benchmark, &library) {
            (Benchmark::Cel, _) => cel::run(),
            (Benchmark::Audit, _) => cluster::audit::run(options.pods),
            (Benchmark::Generation, _) => cluster::generation::run(),
            (Benchmark::Growth, _) => growth::run(&options.case),
            (Benchmark::Members, _) => members::run(),
            (Benchmark::Rejections, library) => rejections::run(library.as_ref()),
            (Benchmark::Teams, _) => teams::run(),
            (Benchmark::Faults, _) => faults::run(),
            (Benchmark::Images, _) => images::run(),
            (Benchmark::Registry, _) => registry::run(),
            (Benchmark::Cluster, library) => cluster::run(library.as_ref()),
            (Benchmark::Gatekeeper, Some(library)) => {
                let binary = options.gatekeeper.as_ref().map(|binary| caller.join(binary));
                gatekeeper::run(library, binary.as_deref());
            }
            (Benchmark::Kyverno, Some(library)) => match &options.kyverno_library {
                Some(checkout) => kyverno::run(&caller.join(checkout), library),
                None => println!("left out: it needs --kyverno-library"),
            },
            (Benchmark::Scaling, Some(library)) => scaling::run(library),
            (Benchmark::Memory, Some(library)) => memory::run(library),
            (Benchmark::Offline, Some(library)) => offline::run(library),
            (Benchmark::Padding, Some(library)) => padding::run(library),
            (Benchmark::Against, Some(library)) => match &options.other {
                Some(other) => against::run(library, &caller.join(other)),
                None => println!("left out: it needs --other"),
            },
            (_, None) => println!("left out: it needs --library"),
        }
    }
}

/// The value below which this share of the samples lie.
fn quantile(samples: &[f64], share: f64) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    let rank = (1..=sorted.len()).find(|rank| *rank as f64 >= share * sorted.len() as f64);
    sorted[rank.unwrap() - 1]
}

fn median(samples: &[f64]) -> f64 {
    quantile(samples, 0.5)
}
