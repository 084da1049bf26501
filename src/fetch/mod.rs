//! One HTTP exchange within limits.
