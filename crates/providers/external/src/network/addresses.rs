//! Which addresses may be dialled.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// The addresses that one client may connect to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Reach {
    Public,
    /// For a registry without TLS, which is not spoken to across the internet.
    Private,
    Any,
}

impl Reach {
    pub(super) fn takes(self, address: IpAddr) -> bool {
        self == Self::Any || is_public(address) == (self == Self::Public)
    }
}

/// IANA's blocks for special purposes, multicast and what is reserved.
const NOT_PUBLIC_V4: [([u8; 4], u32); 15] = [
    ([0, 0, 0, 0], 8),
    ([10, 0, 0, 0], 8),
    ([100, 64, 0, 0], 10),
    ([127, 0, 0, 0], 8),
    // Azure serves each machine's own configuration here.
    ([168, 63, 129, 16], 32),
    ([169, 254, 0, 0], 16),
    ([172, 16, 0, 0], 12),
    ([192, 0, 0, 0], 24),
    ([192, 0, 2, 0], 24),
    ([192, 88, 99, 0], 24),
    ([192, 168, 0, 0], 16),
    ([198, 18, 0, 0], 15),
    ([198, 51, 100, 0], 24),
    ([203, 0, 113, 0], 24),
    ([224, 0, 0, 0], 3),
];

fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    let holds = |(first, bits): &([u8; 4], u32)| {
        (address.to_bits() ^ u32::from_be_bytes(*first)) >> (32 - bits) == 0
    };
    !NOT_PUBLIC_V4.iter().any(holds)
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    let [.., a, b, c, d] = address.octets();
    match address.segments() {
        // Mapped addresses and NAT64 lead to the IPv4 address at their end.
        [0, 0, 0, 0, 0, 0xffff, ..] | [0x64, 0xff9b, 0, 0, 0, 0, ..] => {
            is_public_v4([a, b, c, d].into())
        }
        // Teredo, 6to4 and ISATAP tunnel to any IPv4 address.
        [0x2001, ..0x200, ..] | [0x2002, ..] | [_, _, _, _, 0 | 0x200, 0x5efe, ..] => false,
        // For documentation.
        [0x2001, 0xdb8, ..] | [0x3fff, ..0x1000, ..] => false,
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_internet_is_public() {
        let public = "1.1.1.1 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 \
            198.20.0.0 223.255.255.255 2001:200::1 2a00:1450::1 ::ffff:1.1.1.1 64:ff9b::1.1.1.1";
        let others = "0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.0 100.100.100.200 127.0.0.1 127.255.0.1 168.63.129.16 \
            169.254.169.254 172.16.0.0 172.31.255.255 192.0.0.192 192.168.1.1 198.19.0.1 224.0.0.1 240.0.0.1 \
            255.255.255.255 :: ::1 ::127.0.0.1 ::1.1.1.1 ::ffff:127.0.0.1 ::ffff:169.254.169.254 \
            ::ffff:0:10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1.1.1.1 100::1 2001::1 2001:db8::1 2002:7f00:1:: \
            2a00::5efe:10.0.0.1 3fff::1 fc00::1 fd00:ec2::254 fe80::1 fec0::1 ff02::1";
        for (addresses, expected) in [(public, true), (others, false)] {
            for text in addresses.split_whitespace() {
                let address = text.parse().unwrap();
                assert_eq!(Reach::Public.takes(address), expected, "{text}");
                assert_eq!(Reach::Private.takes(address), !expected, "{text}");
                assert!(Reach::Any.takes(address));
            }
        }
    }
}
