//! How a server says no.

use std::borrow::Cow;

use axum::response::{IntoResponse, Response};
use http::StatusCode;
use http::header::WWW_AUTHENTICATE;

/// An answer that is not 200, with a line that says why.
pub(crate) struct Rejection(pub StatusCode, Cow<'static, str>);

impl Rejection {
    pub fn new(status: StatusCode, why: impl Into<Cow<'static, str>>) -> Self {
        Self(status, why.into())
    }

    pub fn stopping() -> Self {
        Self::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "the service is stopping; send this again when it is back",
        )
    }
}

impl IntoResponse for Rejection {
    fn into_response(self) -> Response {
        let challenge =
            (self.0 == StatusCode::UNAUTHORIZED).then_some([(WWW_AUTHENTICATE, "Bearer")]);
        (self.0, challenge, format!("{}\n", self.1)).into_response()
    }
}
