use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use portcullis_outbound::Host;
use portcullis_pki::Identity;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, SupportedProtocolVersion};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

pub(super) static AUTHORITY: LazyLock<Identity> =
    LazyLock::new(|| portcullis_pki::new_authority(Duration::from_secs(3600)).unwrap());

/// It ends with the test's runtime.
pub(super) struct Mock {
    pub(super) host: Host,
    pub(super) url: String,
    seen: Arc<Mutex<Vec<String>>>,
}

pub(super) fn reply(status: u16, headers: &[&str], body: &str) -> String {
    let headers: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
    format!(
        "HTTP/1.1 {status} \r\n{headers}content-length: {}\r\nconnection: close\r\n\r\n{body}",
        body.len()
    )
}

pub(super) fn tls(version: &'static SupportedProtocolVersion) -> Option<Arc<ServerConfig>> {
    let identity = portcullis_pki::issue(&AUTHORITY, &["127.0.0.1".into()]).unwrap();
    let chain = vec![CertificateDer::from_pem_slice(identity.certificate.as_bytes()).unwrap()];
    let key = PrivateKeyDer::from_pem_slice(identity.key.as_bytes()).unwrap();
    #[expect(deprecated, reason = "it is the provider that the client has")]
    let provider = rustls::crypto::ring::default_provider().into();
    let config = ServerConfig::builder_with_provider(provider).with_protocol_versions(&[version]);
    Some(config.unwrap().with_no_client_auth().with_single_cert(chain, key).unwrap().into())
}

impl Mock {
    /// `answer` gets the whole request as text. If it says nothing, the connection hangs.
    pub(super) async fn start(
        tls: Option<Arc<ServerConfig>>,
        answer: impl Fn(&str) -> String + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let host = Host::parse(&listener.local_addr().unwrap().to_string()).unwrap();
        let url = format!("{}://{host}", if tls.is_some() { "https" } else { "http" });
        let seen = Arc::<Mutex<Vec<_>>>::default();
        let (log, own) = (seen.clone(), url.clone());
        let answer = Arc::new(move |request: String| {
            let answer = answer(&request).replace("OWN", &own);
            log.lock().unwrap().push(request);
            answer
        });
        tokio::spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                let (tls, answer) = (tls.clone(), answer.clone());
                tokio::spawn(async move {
                    match tls.map(tokio_rustls::TlsAcceptor::from) {
                        Some(tls) => serve(tls.accept(socket).await?, &*answer).await,
                        None => serve(socket, &*answer).await,
                    }
                });
            }
        });
        Self { host, url, seen }
    }

    pub(super) fn seen(&self) -> Vec<String> {
        self.seen.lock().unwrap().clone()
    }

    pub(super) fn saw(&self, text: &str) -> bool {
        self.seen().iter().any(|request| request.contains(text))
    }
}

async fn serve(
    socket: impl AsyncRead + AsyncWrite + Unpin,
    answer: &impl Fn(String) -> String,
) -> std::io::Result<()> {
    let (mut socket, mut request) = (BufReader::new(socket), String::new());
    if !socket.fill_buf().await?.first().is_some_and(u8::is_ascii_uppercase) {
        return socket.write_all(reply(400, &[], "").as_bytes()).await;
    }
    while socket.read_line(&mut request).await? > "\r\n".len() {}
    let length =
        request.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    (&mut socket).take(length.unwrap_or(0)).read_to_string(&mut request).await?;
    match answer(request) {
        silence if silence.is_empty() => std::future::pending().await,
        answer => socket.write_all(answer.as_bytes()).await.and(socket.shutdown().await),
    }
}
