//! Chooses among the installed versions of a framework, by the rules of `dotnet`'s host.

use std::fmt;

use cilc_sdk::Version;
use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum Policy {
    Disable,
    LatestPatch,
    Minor,
    LatestMinor,
    Major,
    LatestMajor,
}

impl Policy {
    const ALL: [Self; 6] =
        [Self::Disable, Self::LatestPatch, Self::Minor, Self::LatestMinor, Self::Major, Self::LatestMajor];

    /// The meaning of the older setting `rollForwardOnNoCandidateFx`.
    pub fn on_no_candidate(level: u32) -> Self {
        match level {
            0 => Self::LatestPatch,
            1 => Self::Minor,
            2 => Self::Major,
            _ => Self::Disable,
        }
    }
}

impl TryFrom<String> for Policy {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let names = Self::ALL.map(|policy| format!("{policy:?}"));
        let position = names.iter().position(|known| known.eq_ignore_ascii_case(&name));
        position
            .map(|position| Self::ALL[position])
            .ok_or_else(|| format!("'{name}' is not one of {}", names.join(", ")))
    }
}

/// What an application, or another framework, asks of a framework.
#[derive(Clone, Debug)]
pub struct Requirement {
    pub name: String,
    pub minimum: Option<Version>,
    /// `None` if nobody chose one. `dotnet` would then stay within the major version; cilc supports one release, and
    /// takes programs for older ones to that.
    pub policy: Option<Policy>,
    pub applies_patches: bool,
}

impl Requirement {
    pub fn admits(&self, version: &Version) -> bool {
        let Some(minimum) = &self.minimum else { return true };
        let keeps_minor = (version.major, version.minor) == (minimum.major, minimum.minor);
        version >= minimum
            && match self.policy {
                Some(Policy::Disable) => version == minimum,
                Some(Policy::LatestPatch) => keeps_minor && (self.applies_patches || version.patch == minimum.patch),
                Some(Policy::Minor | Policy::LatestMinor) => version.major == minimum.major,
                Some(Policy::Major | Policy::LatestMajor) | None => true,
            }
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.name)?;
        self.minimum.iter().try_for_each(|minimum| write!(f, " {minimum}"))?;
        self.policy.iter().try_for_each(|policy| write!(f, " (rollForward is {policy:?})"))
    }
}

/// The version that meets all the requirements. Those `installed` are sorted, and differ only in their patch.
pub fn choose<'a>(requirements: &[&Requirement], installed: &'a [Version], to_prerelease: bool) -> Option<&'a Version> {
    let all = |holds: &dyn Fn(&Requirement) -> bool| requirements.iter().all(|requirement| holds(requirement));
    let mut admitted: Vec<_> = installed.iter().filter(|version| all(&|it| it.admits(version))).collect();
    let asks_for_prerelease =
        !requirements.is_empty() && all(&|it| it.minimum.as_ref().is_some_and(|it| !it.pre.is_empty()));
    if !to_prerelease && !asks_for_prerelease && admitted.iter().any(|version| version.pre.is_empty()) {
        admitted.retain(|version| version.pre.is_empty());
    }
    let wants_latest = all(&|it| it.minimum.is_none())
        || requirements.iter().any(|it| matches!(it.policy, Some(Policy::LatestMinor | Policy::LatestMajor)));
    // The nearest version is moved on to its latest patch, unless it is a preview.
    let takes_patches = admitted.first()?.pre.is_empty() && all(&|it| it.applies_patches);
    if wants_latest || takes_patches { admitted.last() } else { admitted.first() }.copied()
}

#[cfg(test)]
mod tests {
    use super::Policy::*;
    use super::*;

    fn chosen(requirements: &[(&str, Option<Policy>, bool)], to_prerelease: bool) -> String {
        let installed = ["10.0.0-rc.1", "10.0.0-rc.2", "10.0.3", "10.0.5", "10.0.9-rc.1"].map(|it| it.parse().unwrap());
        let requirements = Vec::from_iter(requirements.iter().map(|&(minimum, policy, applies_patches)| Requirement {
            name: String::new(),
            minimum: minimum.parse().ok(),
            policy,
            applies_patches,
        }));
        choose(&Vec::from_iter(&requirements), &installed, to_prerelease).map(Version::to_string).unwrap_or_default()
    }

    #[test]
    fn each_policy_has_its_range() {
        let by_policy = |minimum| Policy::ALL.map(|policy| chosen(&[(minimum, Some(policy), true)], false));
        assert_eq!(by_policy("10.0.3"), ["10.0.3", "10.0.5", "10.0.5", "10.0.5", "10.0.5", "10.0.5"]);
        assert_eq!(by_policy("8.0.0"), ["", "", "", "", "10.0.5", "10.0.5"]);
        assert_eq!(by_policy("10.0.10"), [""; 6]);
        assert_eq!(chosen(&[("8.0.0", None, true)], false), "10.0.5");
    }

    #[test]
    fn patches_can_be_refused() {
        assert_eq!(chosen(&[("10.0.1", None, false)], false), "10.0.3");
        assert_eq!(chosen(&[("10.0.1", Some(LatestPatch), false)], false), "");
        assert_eq!(chosen(&[("10.0.1", Some(LatestMinor), false)], false), "10.0.5");
    }

    #[test]
    fn a_preview_is_taken_only_on_request_or_for_want_of_a_release() {
        assert_eq!(chosen(&[], false), "10.0.5");
        assert_eq!(chosen(&[("10.0.0", None, true)], true), "10.0.9-rc.1");
        assert_eq!(chosen(&[("10.0.6", None, true)], false), "10.0.9-rc.1");
        assert_eq!(chosen(&[("10.0.0-rc.1", None, true)], false), "10.0.0-rc.1");
    }

    #[test]
    fn every_requirement_must_be_met() {
        assert_eq!(chosen(&[("10.0.0", None, true), ("10.0.3", Some(Disable), true)], false), "10.0.3");
        assert_eq!(chosen(&[("10.0.4", None, true), ("10.0.3", Some(Disable), true)], false), "");
    }
}
