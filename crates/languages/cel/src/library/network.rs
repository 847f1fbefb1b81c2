//! IP addresses and CIDR ranges.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use super::cost::{one_pass, scan, size, two_passes};
use super::overload::Run;
use super::{Args, Library};
use crate::runtime::{Context, Fault, NO_OVERLOAD, Outcome, Quoted, Val};

const UNREADABLE_RANGE: &str = "network address parse error during conversion from string";

/// An address as written, host bits and all, and the length of its prefix.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Cidr {
    address: IpAddr,
    pub(super) bits: u8,
}

impl Cidr {
    fn masked(self) -> Self {
        let bits = self.bits.into();
        let address = match self.address {
            IpAddr::V4(v4) => (v4 & Ipv4Addr::from(!u32::MAX.unbounded_shr(bits))).into(),
            IpAddr::V6(v6) => (v6 & Ipv6Addr::from(!u128::MAX.unbounded_shr(bits))).into(),
        };
        Self { address, ..self }
    }

    fn contains(self, address: IpAddr) -> bool {
        Self { address, ..self }.masked() == self.masked()
    }
}

pub(super) fn declare(library: &mut Library) {
    let ip: Run = |cx, args| cx.keep(address(cx, args.get(0))?).map(Val::Ip);
    let canonical: Run =
        |cx, args| Ok(Val::from(address(cx, args.get(0))?.to_string() == args.text(0)));
    library.add("ip", "(string) -> IP", ip).cost(one_pass);
    library
        .add("isIP", "(string) -> bool", |_, args| Ok(Val::from(parse_ip(args.text(0)).is_ok())))
        .cost(one_pass);
    library.add("ip.isCanonical", "(string) -> bool", canonical).cost(two_passes);
    library.add("string", "(IP) -> string", |cx, args| cx.text(address(cx, args.get(0))?));
    library.add("family", "IP.() -> int", |cx, args| {
        Ok(Val::Int(if address(cx, args.get(0))?.is_ipv4() { 4 } else { 6 }))
    });
    let tests: [(_, Run); 5] = [
        ("isUnspecified", |cx, args| test(cx, args, |ip| ip.is_unspecified())),
        ("isLoopback", |cx, args| test(cx, args, |ip| ip.is_loopback())),
        ("isLinkLocalMulticast", |cx, args| test(cx, args, is_link_local_multicast)),
        ("isLinkLocalUnicast", |cx, args| test(cx, args, is_link_local_unicast)),
        ("isGlobalUnicast", |cx, args| test(cx, args, is_global_unicast)),
    ];
    for (name, run) in tests {
        library.add(name, "IP.() -> bool", run);
    }

    library
        .add("cidr", "(string) -> CIDR", |cx, args| cx.keep(range(cx, args.get(0))?).map(Val::Cidr))
        .cost(one_pass);
    library
        .add("isCIDR", "(string) -> bool", |_, args| {
            Ok(Val::from(parse_cidr(args.text(0)).is_ok()))
        })
        .cost(one_pass);
    library.add("ip", "CIDR.() -> IP", |cx, args| {
        cx.keep(range(cx, args.get(0))?.address).map(Val::Ip)
    });
    library.add("masked", "CIDR.() -> CIDR", |cx, args| {
        cx.keep(range(cx, args.get(0))?.masked()).map(Val::Cidr)
    });
    library.add("prefixLength", "CIDR.() -> int", |cx, args| {
        Ok(Val::Int(range(cx, args.get(0))?.bits.into()))
    });
    library.add("string", "(CIDR) -> string", |cx, args| {
        range(cx, args.get(0))
            .and_then(|Cidr { address, bits }| cx.text(format_args!("{address}/{bits}")))
    });
    library.add("containsIP", "CIDR.(IP) -> bool", contains_ip).cost(|_, args, _| ip_cost(args));
    library
        .add("containsIP", "CIDR.(string) -> bool", contains_ip)
        .cost(|_, args, _| ip_cost(args) + scan(size(args.get(1))));
    library
        .add("containsCIDR", "CIDR.(CIDR) -> bool", contains_cidr)
        .cost(|_, args, _| cidr_cost(args));
    library
        .add("containsCIDR", "CIDR.(string) -> bool", contains_cidr)
        .cost(|_, args, _| cidr_cost(args) + scan(size(args.get(1))));
}

fn ip_cost(args: &Args<'_>) -> u64 {
    scan(2 * size(args.get(0)))
}

fn cidr_cost(args: &Args<'_>) -> u64 {
    ip_cost(args) + scan(size(args.get(0))) + 1
}

fn address<'a>(context: &Context<'a>, value: Val<'a>) -> Result<IpAddr, Fault<'a>> {
    match value {
        Val::Ip(address) => Ok(*address),
        // The specification refuses an IPv4-mapped address only if it is written with dots.
        Val::Text(text)
            if context.plain
                && !text.contains('.')
                && let Ok(address) = text.parse::<IpAddr>() =>
        {
            Ok(address.to_canonical())
        }
        _ => parse_ip(value.as_text().ok_or(NO_OVERLOAD)?).map_err(|why| context.error(why)),
    }
}

fn range<'a>(context: &Context<'a>, value: Val<'a>) -> Result<Cidr, Fault<'a>> {
    match value {
        Val::Cidr(cidr) => Ok(*cidr),
        _ => parse_cidr(value.as_text().ok_or(NO_OVERLOAD)?)
            .map_err(|why| context.error(format_args!("{UNREADABLE_RANGE}: {why}"))),
    }
}

fn test<'a>(context: &Context<'a>, args: &Args<'a>, holds: fn(IpAddr) -> bool) -> Outcome<'a> {
    address(context, args.get(0)).map(holds).map(Val::from)
}

fn is_link_local_multicast(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(v4) => matches!(v4.octets(), [224, 0, 0, _]),
        IpAddr::V6(v6) => v6.segments()[0] & 0xff0f == 0xff02,
    }
}

fn is_link_local_unicast(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(v4) => v4.is_link_local(),
        IpAddr::V6(v6) => v6.is_unicast_link_local(),
    }
}

fn is_global_unicast(address: IpAddr) -> bool {
    let special = address.is_unspecified() || address.is_loopback() || address.is_multicast();
    !special && address != Ipv4Addr::BROADCAST && !is_link_local_unicast(address)
}

fn contains_ip<'a>(context: &Context<'a>, args: &Args<'a>) -> Outcome<'a> {
    // Kubernetes loses the reason why an address does not parse.
    let address = address(context, args.get(1)).or(Err(NO_OVERLOAD))?;
    Ok(Val::from(range(context, args.get(0))?.contains(address)))
}

fn contains_cidr<'a>(context: &Context<'a>, args: &Args<'a>) -> Outcome<'a> {
    let (outer, inner) = (range(context, args.get(0))?, range(context, args.get(1))?);
    Ok(Val::from(outer.bits <= inner.bits && outer.contains(inner.address)))
}

fn unmapped(address: IpAddr, text: &str) -> Result<IpAddr, String> {
    if address.to_canonical() == address {
        return Ok(address);
    }
    Err(format!("IPv4-mapped IPv6 address {} is not allowed", Quoted(text)))
}

fn parse_ip(text: &str) -> Result<IpAddr, String> {
    match portcullis_formats::address::parse(text) {
        Ok((address, false)) => unmapped(address, text),
        Ok((_, true)) => Err(format!("IP address {} with zone value is not allowed", Quoted(text))),
        Err(why) => Err(format!(
            "IP Address {} parse error during conversion from string: {why}",
            Quoted(text)
        )),
    }
}

fn parse_cidr(text: &str) -> Result<Cidr, String> {
    let invalid =
        |why: &str| format!("{UNREADABLE_RANGE}: netip.ParsePrefix({}): {why}", Quoted(text));
    let (address, digits) = text.rsplit_once('/').ok_or_else(|| invalid("no '/'"))?;
    let (address, zoned) =
        portcullis_formats::address::parse(address).map_err(|why| invalid(&why))?;
    if zoned {
        return Err(invalid("IPv6 zones cannot be present in a prefix"));
    }
    let bits = digits
        .parse::<i64>()
        .ok()
        .filter(|_| digits == "0" || !digits.starts_with(['0', '+', '-']));
    let bits = bits.ok_or_else(|| invalid(&format!("bad bits after slash: {}", Quoted(digits))))?;
    let bits =
        u8::try_from(bits).ok().filter(|bits| *bits <= if address.is_ipv4() { 32 } else { 128 });
    let bits = bits.ok_or_else(|| invalid("prefix length out of range"))?;
    Ok(Cidr { address: unmapped(address, text)?, bits })
}
