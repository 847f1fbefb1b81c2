//! `ipMatch`.

use std::net::IpAddr;

use portcullis_value::quote;

use crate::error::{Failure, invalid};

/// Whether `network`, an address or a CIDR block, holds `address`.
pub(crate) fn contains(network: &str, address: &str) -> Result<bool, Failure> {
    let Ok(address) = address.parse::<IpAddr>() else {
        return invalid(format_args!("{} is no IP address", quote(address)));
    };
    let (base, host_bits) = parse(network)?;
    let prefix = |address| bits(address).checked_shr(host_bits).unwrap_or(0);
    // A block that is wider than all mapped IPv4 addresses is one of IPv6.
    let is_v4 = base.to_canonical().is_ipv4() && host_bits <= 32;
    Ok(is_v4 == address.to_canonical().is_ipv4() && prefix(base) == prefix(address))
}

/// The address, and how many of its last bits are free.
pub(super) fn parse(network: &str) -> Result<(IpAddr, u32), Failure> {
    let parsed = || {
        let Some((base, length)) = network.split_once('/') else {
            return Some((network.parse().ok()?, 0));
        };
        let base: IpAddr = base.parse().ok()?;
        let length = length.parse().ok().filter(|_| !length.starts_with('+'))?;
        Some((base, if base.is_ipv4() { 32_u32 } else { 128 }.checked_sub(length)?))
    };
    parsed().ok_or_else(|| {
        Failure::Invalid(format!("{} is neither an IP address nor a CIDR block", quote(network)))
    })
}

fn bits(address: IpAddr) -> u128 {
    match address {
        IpAddr::V4(address) => address.to_ipv6_mapped().to_bits(),
        IpAddr::V6(address) => address.to_bits(),
    }
}
