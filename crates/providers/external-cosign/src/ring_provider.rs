//! `ring` as the back end of Sigstore's crates.

use std::cell::RefCell;

use ring::digest;
use ring::signature::{self, UnparsedPublicKey, VerificationAlgorithm};
use sigstore_verify::crypto::{
    CryptoProvider, Error, HashContext, Result, SigningScheme, install_default_provider,
};
use sigstore_verify::types::HashAlgorithm;

thread_local! {
    /// Sigstore hands over the digest of a signed message, and `ring` takes only the message itself.
    static MESSAGE: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// It has to come before any use of Sigstore's crates.
pub(crate) fn install() {
    // It fails only if this was done before.
    let _ = install_default_provider(&Ring);
}

/// Runs `work`, in which a signature over the digest of this message can be verified.
pub(crate) fn knowing<T>(message: &[u8], work: impl FnOnce() -> T) -> T {
    MESSAGE.set(message.to_vec());
    let result = work();
    MESSAGE.take();
    result
}

#[derive(Debug)]
struct Ring;

struct Hashing(digest::Context);

impl HashContext for Hashing {
    fn update(&mut self, data: &[u8]) {
        self.0.update(data);
    }

    fn finalize(self: Box<Self>) -> Vec<u8> {
        self.0.finish().as_ref().to_vec()
    }
}

fn hash_of(algorithm: Option<HashAlgorithm>) -> Result<&'static digest::Algorithm> {
    match algorithm {
        Some(HashAlgorithm::Sha2256) => Ok(&digest::SHA256),
        Some(HashAlgorithm::Sha2384) => Ok(&digest::SHA384),
        Some(HashAlgorithm::Sha2512) => Ok(&digest::SHA512),
        other => Err(Error::UnsupportedAlgorithm(format!("{other:?}"))),
    }
}

pub(crate) fn algorithm_of(scheme: SigningScheme) -> Result<&'static dyn VerificationAlgorithm> {
    Ok(match scheme {
        SigningScheme::EcdsaP256Sha256 => &signature::ECDSA_P256_SHA256_ASN1,
        SigningScheme::EcdsaP256Sha384 => &signature::ECDSA_P256_SHA384_ASN1,
        SigningScheme::EcdsaP384Sha256 => &signature::ECDSA_P384_SHA256_ASN1,
        SigningScheme::EcdsaP384Sha384 => &signature::ECDSA_P384_SHA384_ASN1,
        SigningScheme::Ed25519 => &signature::ED25519,
        SigningScheme::RsaPkcs1Sha256 => &signature::RSA_PKCS1_2048_8192_SHA256,
        SigningScheme::RsaPkcs1Sha384 => &signature::RSA_PKCS1_2048_8192_SHA384,
        SigningScheme::RsaPkcs1Sha512 => &signature::RSA_PKCS1_2048_8192_SHA512,
        SigningScheme::RsaPssSha256 => &signature::RSA_PSS_2048_8192_SHA256,
        SigningScheme::RsaPssSha384 => &signature::RSA_PSS_2048_8192_SHA384,
        SigningScheme::RsaPssSha512 => &signature::RSA_PSS_2048_8192_SHA512,
        other => return Err(Error::UnsupportedAlgorithm(other.name().into())),
    })
}

impl CryptoProvider for Ring {
    fn hash(&self, algorithm: HashAlgorithm) -> Result<Box<dyn HashContext>> {
        Ok(Box::new(Hashing(digest::Context::new(hash_of(Some(algorithm))?))))
    }

    fn verify_raw(
        &self,
        scheme: SigningScheme,
        key: &[u8],
        data: &[u8],
        signature: &[u8],
    ) -> Result<()> {
        let key = UnparsedPublicKey::new(algorithm_of(scheme)?, key);
        key.verify(data, signature).map_err(|_| Error::SignatureInvalid { scheme })
    }

    fn verify_prehashed(
        &self,
        scheme: SigningScheme,
        key: &[u8],
        digest: &[u8],
        signature: &[u8],
    ) -> Result<()> {
        MESSAGE.with_borrow(|message| {
            if digest::digest(hash_of(scheme.hash_algorithm())?, message).as_ref() != digest {
                return Err(Error::UnsupportedAlgorithm("a signature over a bare digest".into()));
            }
            self.verify_raw(scheme, key, message, signature)
        })
    }
}
