//! IP networks. As in Go, an IPv4 address is the IPv6 address that it maps to.

use std::fmt;
use std::net::{IpAddr, Ipv6Addr};

use super::text::{excerpt, is_digits};
use super::{Args, Builtin, Call, Fault, Outcome};
use crate::value::{Heap, Val, View};

pub(super) const BUILTINS: &[Builtin] = &[
    Builtin::new("net.cidr_contains", 2, contains),
    Builtin::new("net.cidr_overlap", 2, contains).deprecated(),
    Builtin::new("net.cidr_contains_matches", 2, contains_matches),
    Builtin::new("net.cidr_intersects", 2, |call, args| {
        let (left, right) = (network(call, args, 0)?, network(call, args, 1)?);
        Ok((left.has(right.first) || right.has(left.first)).into())
    }),
    Builtin::new("net.cidr_is_valid", 1, |call, args| Fault::succeeded(network(call, args, 0))),
    Builtin::new("net.cidr_expand", 1, expand),
    Builtin::new("net.cidr_merge", 1, merge),
];

const STEPS_PER_ADDRESS: usize = 8;

#[derive(Clone, Copy)]
struct Network {
    first: u128,
    host_bits: u32,
}

impl Network {
    fn around(address: u128, host_bits: u32) -> Self {
        Self { first: address & !low_bits(host_bits), host_bits }
    }

    fn parse(text: &str) -> Result<Self, Fault> {
        let parsed = text.split_once('/').and_then(|(address, prefix)| {
            let bits = if address.contains(':') { 128_u32 } else { 32 };
            let host_bits = bits.checked_sub(prefix.parse().ok().filter(|_| is_digits(prefix))?)?;
            Some(Self::around(parse_address(address)?, host_bits))
        });
        parsed.ok_or_else(|| Fault::Failed(format!("invalid CIDR address: {}", excerpt(text))))
    }

    fn last(self) -> u128 {
        self.first | low_bits(self.host_bits)
    }

    fn has(self, address: u128) -> bool {
        (self.first..=self.last()).contains(&address)
            && shown(address).is_ipv4() == shown(self.first).is_ipv4()
    }

    /// `inner` is an address or a network.
    fn includes(self, inner: &str) -> Result<bool, Fault> {
        if let Some(address) = parse_address(inner) {
            return Ok(self.has(address));
        }
        let inner = Self::parse(inner).map_err(|_| {
            let cause = "not a valid textual representation of an IP address or CIDR";
            Fault::Failed(format!("{cause}: {}", excerpt(inner)))
        })?;
        Ok(self.has(inner.first) && self.has(inner.last()))
    }
}

impl fmt::Display for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let address = shown(self.first);
        let bits = if address.is_ipv4() { 32_u32 } else { 128 };
        write!(f, "{address}/{}", bits.saturating_sub(self.host_bits))
    }
}

fn low_bits(count: u32) -> u128 {
    u128::MAX.unbounded_shr(128 - count)
}

fn parse_address(text: &str) -> Option<u128> {
    Some(match text.parse().ok()? {
        IpAddr::V4(address) => address.to_ipv6_mapped().to_bits(),
        IpAddr::V6(address) => address.to_bits(),
    })
}

fn shown(address: u128) -> IpAddr {
    Ipv6Addr::from_bits(address).to_canonical()
}

fn network<'a>(heap: &Heap<'a>, args: Args<'a, '_>, index: usize) -> Result<Network, Fault> {
    Network::parse(args.parsed(heap, index)?)
}

fn contains<'a>(call: &Call<'a, '_>, args: Args<'a, '_>) -> Outcome<'a> {
    Ok(network(call, args, 0)?.includes(args.parsed(call, 1)?)?.into())
}

/// The keys and elements of a collection. A lone string is its own key.
fn keyed(operand: Val<'_>) -> Vec<(Val<'_>, Val<'_>)> {
    match operand.view() {
        View::Str(_) => vec![(operand, operand)],
        View::Array(items) => (0_usize..).map(Val::from).zip(items.iter()).collect(),
        View::Set(members) => members.iter().map(|member| (*member, *member)).collect(),
        View::Object(object) => object.iter().collect(),
        _ => Vec::new(),
    }
}

fn contains_matches<'a>(call: &Call<'a, '_>, args: Args<'a, '_>) -> Outcome<'a> {
    let head = |element: Val<'a>, operand: u8| {
        let head = element.as_str().map(Val::from).or_else(|| element.as_array()?.get(0));
        call.charge(STEPS_PER_ADDRESS + head.and_then(Val::as_str).map_or(0, str::len) / 4)?;
        head.ok_or_else(|| {
            Fault::Failed(format!("operand {operand}: element must be string or non-empty array"))
        })
    };
    let (outers, inners, mut pairs) = (keyed(args[0]), keyed(args[1]), Vec::new());
    call.charge(outers.len() + inners.len())?;
    for (outer_key, outer) in outers {
        let outer = head(outer, 1)?;
        for &(inner_key, inner) in &inners {
            let pair = Args(&[outer, head(inner, 2)?]);
            if network(call, pair, 0)?.includes(pair.str(1)?)? {
                pairs.push(call.array(&[outer_key, inner_key])?);
            }
        }
    }
    Ok(call.set(&mut pairs)?)
}

fn expand<'a>(call: &Call<'a, '_>, args: Args<'a, '_>) -> Outcome<'a> {
    let network = network(call, args, 0)?;
    let count = usize::try_from(low_bits(network.host_bits)).unwrap_or(usize::MAX);
    call.charge(count.saturating_mul(STEPS_PER_ADDRESS))?;
    let addresses = (network.first..=network.last()).map(|at| call.string(&shown(at).to_string()));
    Ok(call.set(&mut addresses.collect::<Result<Vec<_>, _>>()?)?)
}

/// A run of addresses, and how it was written if it is just one of the arguments.
struct Run {
    first: u128,
    last: u128,
    written: Option<Network>,
}

impl Run {
    /// A bare IPv4 address stands for the network of its class, and keeps its host part.
    fn parse(text: &str) -> Result<Self, Fault> {
        let written = match parse_address(text).map(|first| (first, shown(first))) {
            None => Network::parse(text)?,
            Some((first, IpAddr::V4(address))) => {
                Network { first, host_bits: 24 - 8 * address.octets()[0].leading_ones().min(2) }
            }
            Some(_) => return Err(Fault::failed("IPv6 invalid: needs prefix length")),
        };
        let first = Network::around(written.first, written.host_bits).first;
        Ok(Self { first, last: written.last(), written: Some(written) })
    }

    /// The fewest networks that cover the run.
    fn networks(&self) -> impl Iterator<Item = Network> {
        let largest_from = |first: u128| {
            let fitting = (self.last - first).checked_add(1).map_or(128, u128::ilog2);
            Network { first, host_bits: first.trailing_zeros().min(fitting) }
        };
        let first = self.written.unwrap_or_else(|| largest_from(self.first));
        std::iter::successors(Some(first), move |network| {
            (network.last() < self.last).then(|| largest_from(network.last() + 1))
        })
    }
}

fn merge<'a>(call: &Call<'a, '_>, args: Args<'a, '_>) -> Outcome<'a> {
    let items = args[0].as_sequence().ok_or_else(|| Fault::failed("operand must be an array"))?;
    let mut runs = Vec::new();
    for item in items.iter() {
        let text = item.as_str().ok_or_else(|| Fault::failed("element must be string"))?;
        call.charge(2 * STEPS_PER_ADDRESS + text.len() / 4)?;
        runs.push(Run::parse(text)?);
    }
    runs.sort_unstable_by_key(|run| run.first);
    runs.dedup_by(|next, kept| {
        let touches = next.first <= kept.last.saturating_add(1);
        if touches {
            (kept.last, kept.written) = (kept.last.max(next.last), None);
        }
        touches
    });
    let networks = runs.iter().flat_map(Run::networks).map(|found| call.string(&found.to_string()));
    Ok(call.set(&mut networks.collect::<Result<Vec<_>, _>>()?)?)
}
