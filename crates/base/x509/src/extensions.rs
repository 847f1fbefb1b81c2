//! The fields that Go fills from a certificate's extensions.

use serde_json::{Value as Json, json};
use x509_parser::asn1_rs::Oid;
use x509_parser::extensions::{
    DistributionPointName, GeneralName, GeneralSubtree, ParsedExtension, X509Extension,
};
use x509_parser::prelude::FromDer;

use crate::Error;
use crate::values::{Record, address, bytes, identifier, malformed};

/// In the order of Go's numbers for them.
const EXTENDED_USAGES: [&str; 14] = [
    "2.5.29.37.0",
    "1.3.6.1.5.5.7.3.1",
    "1.3.6.1.5.5.7.3.2",
    "1.3.6.1.5.5.7.3.3",
    "1.3.6.1.5.5.7.3.4",
    "1.3.6.1.5.5.7.3.5",
    "1.3.6.1.5.5.7.3.6",
    "1.3.6.1.5.5.7.3.7",
    "1.3.6.1.5.5.7.3.8",
    "1.3.6.1.5.5.7.3.9",
    "1.3.6.1.4.1.311.10.3.3",
    "2.16.840.1.113730.4.1",
    "1.3.6.1.4.1.311.2.1.22",
    "1.3.6.1.4.1.311.61.1.1",
];
/// The extensions that Go reads. If one of them is malformed, so is the certificate.
const READ_BY_GO: &str = "2.5.29.14 2.5.29.15 2.5.29.17 2.5.29.19 2.5.29.30 2.5.29.31 2.5.29.32 \
    2.5.29.33 2.5.29.35 2.5.29.36 2.5.29.37 2.5.29.54 1.3.6.1.5.5.7.1.1";
const PERMITTED: [&str; 4] =
    ["PermittedDNSDomains", "PermittedEmailAddresses", "PermittedURIDomains", "PermittedIPRanges"];
const EXCLUDED: [&str; 4] =
    ["ExcludedDNSDomains", "ExcludedEmailAddresses", "ExcludedURIDomains", "ExcludedIPRanges"];
/// Counts that may be absent, each with the flag that tells 0 from absence.
const COUNTS: [[&str; 2]; 4] = [
    ["MaxPathLen", "MaxPathLenZero"],
    ["InhibitAnyPolicy", "InhibitAnyPolicyZero"],
    ["InhibitPolicyMapping", "InhibitPolicyMappingZero"],
    ["RequireExplicitPolicy", "RequireExplicitPolicyZero"],
];

pub(crate) fn raw_extension(extension: &X509Extension<'_>) -> Result<Json, Error> {
    let (id, value) = (identifier(&extension.oid)?, bytes(extension.value));
    Ok(json!({"Id": id, "Critical": extension.critical, "Value": value}))
}

impl Record {
    pub(crate) fn set_extensions(&mut self, extensions: &[X509Extension<'_>]) -> Result<(), Error> {
        for [count, is_zero] in COUNTS {
            self.set(count, 0);
            self.set(is_zero, false);
        }
        for flag in ["BasicConstraintsValid", "IsCA", "PermittedDNSDomainsCritical"] {
            self.set(flag, false);
        }
        PERMITTED.into_iter().chain(EXCLUDED).for_each(|list| self.set(list, Json::Null));
        self.set("KeyUsage", 0);
        for extension in extensions {
            self.push("Extensions", raw_extension(extension)?);
            if !self.read_extension(extension)? && extension.critical {
                self.push("UnhandledCriticalExtensions", identifier(&extension.oid)?);
            }
        }
        Ok(())
    }

    /// Tells whether all of the extension is understood.
    fn read_extension(&mut self, extension: &X509Extension<'_>) -> Result<bool, Error> {
        let id = extension.oid.to_id_string();
        match extension.parsed_extension() {
            _ if !READ_BY_GO.split(' ').any(|known| known == id) => return Ok(false),
            ParsedExtension::KeyUsage(usage) => {
                self.set("KeyUsage", i64::from(usage.flags & 0x1FF))
            }
            ParsedExtension::BasicConstraints(basic) => {
                self.set("BasicConstraintsValid", true);
                self.set("IsCA", basic.ca);
                self.set("MaxPathLen", -1);
                self.set_count(COUNTS[0], basic.path_len_constraint);
            }
            ParsedExtension::InhibitAnyPolicy(any) => {
                self.set_count(COUNTS[1], Some(any.skip_certs))
            }
            ParsedExtension::PolicyConstraints(policy) => {
                self.set_count(COUNTS[2], policy.inhibit_policy_mapping);
                self.set_count(COUNTS[3], policy.require_explicit_policy);
            }
            ParsedExtension::SubjectKeyIdentifier(key) => self.set("SubjectKeyId", bytes(key.0)),
            ParsedExtension::AuthorityKeyIdentifier(authority) => {
                authority
                    .key_identifier
                    .iter()
                    .for_each(|key| self.set("AuthorityKeyId", bytes(key.0)));
            }
            ParsedExtension::SubjectAlternativeName(names) => {
                return self.push_alternative_names(&names.general_names);
            }
            ParsedExtension::NameConstraints(names) => {
                self.set("PermittedDNSDomainsCritical", extension.critical);
                let permitted =
                    self.push_subtrees(PERMITTED, names.permitted_subtrees.as_deref())?;
                return Ok(
                    self.push_subtrees(EXCLUDED, names.excluded_subtrees.as_deref())? && permitted
                );
            }
            ParsedExtension::ExtendedKeyUsage(_) => self.push_extended_usages(extension.value)?,
            ParsedExtension::CertificatePolicies(policies) => {
                for policy in policies {
                    self.push("Policies", policy.policy_id.to_id_string());
                    self.push("PolicyIdentifiers", identifier(&policy.policy_id)?);
                }
            }
            ParsedExtension::PolicyMappings(policies) => {
                for mapping in &policies.mappings {
                    let pair = json!({
                        "IssuerDomainPolicy": mapping.issuer_domain_policy.to_id_string(),
                        "SubjectDomainPolicy": mapping.subject_domain_policy.to_id_string(),
                    });
                    self.push("PolicyMappings", pair);
                }
            }
            ParsedExtension::CRLDistributionPoints(points) => {
                for point in points.iter() {
                    if let Some(DistributionPointName::FullName(names)) = &point.distribution_point
                    {
                        names
                            .iter()
                            .for_each(|name| self.push_location("CRLDistributionPoints", name));
                    }
                }
            }
            ParsedExtension::AuthorityInfoAccess(access) => {
                for entry in &access.accessdescs {
                    match &*entry.access_method.to_id_string() {
                        "1.3.6.1.5.5.7.48.1" => {
                            self.push_location("OCSPServer", &entry.access_location)
                        }
                        "1.3.6.1.5.5.7.48.2" => {
                            self.push_location("IssuingCertificateURL", &entry.access_location)
                        }
                        _ => {}
                    }
                }
            }
            _ => return Err(malformed("extension")),
        }
        Ok(true)
    }

    fn set_count(&mut self, [name, is_zero]: [&str; 2], count: Option<u32>) {
        if let Some(count) = count {
            self.set(name, i64::from(count));
            self.set(is_zero, count == 0);
        }
    }

    fn push_location(&mut self, list: &str, name: &GeneralName<'_>) {
        if let GeneralName::URI(location) = name {
            self.push(list, *location);
        }
    }

    /// Reads the list itself, since the parsed extension has lost its order.
    fn push_extended_usages(&mut self, der: &[u8]) -> Result<(), Error> {
        for usage in Vec::<Oid<'_>>::from_der(der).map_err(|_| malformed("extension"))?.1 {
            let id = usage.to_id_string();
            match EXTENDED_USAGES.iter().position(|known| *known == id) {
                Some(number) => self.push("ExtKeyUsage", number),
                None => self.push("UnknownExtKeyUsage", identifier(&usage)?),
            }
        }
        Ok(())
    }

    /// Tells whether any name is of a kind that Go knows.
    pub(crate) fn push_alternative_names(
        &mut self,
        names: &[GeneralName<'_>],
    ) -> Result<bool, Error> {
        let mut any_known = false;
        for name in names {
            match name {
                GeneralName::DNSName(name) => self.push("DNSNames", *name),
                GeneralName::RFC822Name(name) => self.push("EmailAddresses", *name),
                GeneralName::IPAddress(octets) => self.push("IPAddresses", address(octets)?),
                GeneralName::URI(text) => self.push("URIs", *text),
                _ => continue,
            }
            any_known = true;
        }
        Ok(any_known)
    }

    /// Tells whether all subtrees are of kinds that Go knows.
    fn push_subtrees(
        &mut self,
        [domains, emails, uris, ranges]: [&str; 4],
        subtrees: Option<&[GeneralSubtree<'_>]>,
    ) -> Result<bool, Error> {
        let mut all_known = true;
        for subtree in subtrees.unwrap_or_default() {
            match subtree.base {
                GeneralName::DNSName(name) => self.push(domains, name),
                GeneralName::RFC822Name(name) => self.push(emails, name),
                GeneralName::URI(name) => self.push(uris, name),
                GeneralName::IPAddress(both) => {
                    let (start, mask) = both.split_at(both.len() / 2);
                    self.push(ranges, json!({"IP": address(start)?, "Mask": bytes(mask)}));
                }
                _ => all_known = false,
            }
        }
        Ok(all_known)
    }
}
