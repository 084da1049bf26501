//! Numbers as a reader wants them.

/// A number with commas between its thousands.
pub fn thousands(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", thousands(number / 1000), number % 1000),
    }
}

/// A number with a noun whose plural takes an s.
pub fn counted(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(u64::MAX);
    let plural = if number == 1 { "" } else { "s" };
    format!("{} {noun}{plural}", thousands(number))
}

/// A share from 0 to 1, with two digits that say something.
pub fn percent(share: f64) -> String {
    let percent = share * 100.0;
    match percent {
        0.0 => "0%".into(),
        ..0.000_01 => "<0.00001%".into(),
        99.5..100.0 => ">99%".into(),
        _ => {
            let decimals = (1.0 - percent.log10().floor()).max(0.0) as usize;
            format!("{percent:.decimals$}%")
        }
    }
}
