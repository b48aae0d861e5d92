//! Where a provider's requests go, and with which key.

use std::fmt;

use reqwest::Url;

use super::{Found, Origin, Settings, bare};
use crate::{Error, ErrorClass, Provider};

pub(super) const GATEWAY_URL: [&str; 2] = ["DIP_GATEWAY_URL", "TRACKER_GATEWAY_URL"];
pub(super) const GATEWAY_KIND: [&str; 2] = ["DIP_GATEWAY_KIND", "TRACKER_GATEWAY_KIND"];

const NOT_A_KEY: &str = "has a space or another character that no key has";
const NOT_A_URL: &str = "is not a URL that starts with http:// or https://";

#[derive(Clone)]
pub struct Endpoint {
    pub provider: Provider,
    /// The variable that gave the key, and where it was set.
    pub key_source: Option<(String, Origin)>,
    pub(crate) key: Option<String>,
    pub(crate) base: Url,
}

impl Settings {
    /// Whether the user has given this provider a key or, if it needs none, an address.
    pub fn mentions(&self, provider: Provider) -> bool {
        let by_url =
            provider.default_url().is_none() && self.origin(provider.url_variable()).is_some();
        by_url || self.all(provider.key_variables()).next().is_some()
    }

    /// A key or base URL that someone typed, ready to store. `None` if it is blank.
    pub fn clean(name: &str, typed: &str) -> Result<Option<String>, Error> {
        match bare(typed) {
            value if value.is_empty() => Ok(None),
            value if name.ends_with("_URL") && http_url(&value).is_none() => {
                Err(bad_address(format!("{name} {NOT_A_URL}")))
            }
            value if !name.ends_with("_URL") && !is_key(&value) => {
                Err(bad_key(format!("{name} {NOT_A_KEY}")))
            }
            value => Ok(Some(value)),
        }
    }

    /// The error names the variable that is missing or wrong.
    pub fn endpoint(&self, provider: Provider) -> Result<Endpoint, Error> {
        let (base, url_source) = self.base_url(provider)?;
        let variable = provider.key_variables()[0];
        // An address from the working directory gets no key but the one written beside it.
        let project_url = url_source.filter(|found| found.origin.is_project());
        let mut keys = self.all(provider.key_variables());
        let key = keys.find(|key| project_url.is_none() || key.origin.is_project());
        match (key, project_url) {
            (Some(Found { name, value, origin }), _) if !is_key(value) => {
                return Err(bad_key(format!("{name} in {origin} {NOT_A_KEY}")));
            }
            (Some(_), _) => {}
            (None, _) if provider.default_url().is_none() => {}
            (None, Some(Found { name, origin, .. })) => {
                return Err(bad_key(format!(
                    "{name} is set in {origin}, so {provider} takes its key from there alone: \
                     add {variable} to that file, or set {name} in the environment"
                )));
            }
            (None, None) => {
                return Err(bad_key(format!(
                    "{provider} needs a key: set {variable}, or run `dip setup`"
                )));
            }
        }
        let key_source = key.map(|key| (key.name.to_owned(), key.origin.clone()));
        Ok(Endpoint { provider, key_source, key: key.map(|key| key.value.to_owned()), base })
    }

    fn base_url(&self, provider: Provider) -> Result<(Url, Option<Found<'_>>), Error> {
        let variable = provider.url_variable();
        if let Some(own) = self.all(&[variable]).next() {
            return Ok((parse_url(own)?, Some(own)));
        }
        if let Some(gateway) = self.all(&GATEWAY_URL).next() {
            let mut url = parse_url(gateway)?;
            let route = self.gateway_route(provider)?;
            url.set_path(&format!("{}{route}", url.path().trim_end_matches('/')));
            return Ok((url, Some(gateway)));
        }
        let default = provider.default_url().and_then(|url| url.parse().ok());
        default.map(|url| (url, None)).ok_or_else(|| {
            bad_address(format!("{provider} needs an address: set {variable}, or run `dip setup`"))
        })
    }

    fn gateway_route(&self, provider: Provider) -> Result<&'static str, Error> {
        let kind = self.all(&GATEWAY_KIND).next();
        match (kind.map_or("cf-aig", |kind| kind.value), provider) {
            ("cf-aig", Provider::Anthropic) => Ok("/anthropic"),
            ("cf-aig", Provider::OpenAi) => Ok("/openai"),
            ("cf-aig", Provider::Gemini) => Ok("/google-ai-studio"),
            ("cf-aig", Provider::OpenAiCompat) => Ok("/compat"),
            ("bedrock", Provider::Anthropic | Provider::OpenAi | Provider::Gemini) => Ok(""),
            (kind @ ("cf-aig" | "bedrock"), _) => Err(bad_address(format!(
                "a {kind} gateway does not serve {provider}: set {}",
                provider.url_variable()
            ))),
            (other, _) => Err(bad_address(format!(
                "the gateway kind `{other}` is neither cf-aig nor bedrock"
            ))),
        }
    }
}

fn bad_key(message: String) -> Error {
    Error::new(ErrorClass::Key, message)
}

fn bad_address(message: String) -> Error {
    Error::new(ErrorClass::Model, message)
}

fn is_key(value: &str) -> bool {
    value.bytes().all(|byte| byte.is_ascii_graphic())
}

fn http_url(value: &str) -> Option<Url> {
    Url::parse(value).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// The error leaves the value out, which may hold a password or be a misplaced key.
fn parse_url(Found { name, value, origin }: Found<'_>) -> Result<Url, Error> {
    http_url(value).ok_or_else(|| bad_address(format!("{name} in {origin} {NOT_A_URL}")))
}

impl Endpoint {
    pub fn key(&self) -> Option<&str> {
        self.key.as_deref()
    }

    /// The base URL, without any password or query.
    pub fn address(&self) -> String {
        let origin = self.base.origin().ascii_serialization();
        format!("{origin}{}", self.base.path().trim_end_matches('/'))
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {}", self.provider, self.address())
    }
}
