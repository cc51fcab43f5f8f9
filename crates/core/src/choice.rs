//! Settings with a fixed list of values, named alike in flags, page options and menus.

use crate::problem::Problem;
pub trait Choice: Copy + PartialEq + 'static {
    const ALL: &'static [Self];

    /// The value's name in flags and JSON.
    fn name(self) -> &'static str;

    /// The value in plain words.
    fn label(self) -> &'static str;

    /// Ignores letter case and separators, so `Q_values` names `q-values`.
    fn parse(text: &str) -> Result<Self, Problem> {
        let wanted = crate::text::letters_and_digits(text);
        let found = Self::ALL.iter().find(|value| crate::text::letters_and_digits(value.name()) == wanted);
        Ok(found.copied().ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|value| value.name()).collect();
            format!("'{text}' is not one of {}", names.join(", "))
        })?)
    }
}

/// Declares an enum that implements [`Choice`] and is serialised by name.
#[macro_export]
macro_rules! choice {
    ($(#[$meta:meta])* $type:ident { $($(#[$doc:meta])* $variant:ident = $name:literal, $label:literal;)+ }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        $(#[$meta])*
        pub enum $type { $($(#[$doc])* $variant),+ }

        impl $crate::choice::Choice for $type {
            const ALL: &'static [Self] = &[$(Self::$variant),+];

            fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),+ }
            }

            fn label(self) -> &'static str {
                match self { $(Self::$variant => $label),+ }
            }
        }

        impl std::str::FromStr for $type {
            type Err = $crate::problem::Problem;

            fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
                $crate::choice::Choice::parse(text)
            }
        }

        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
                serializer.serialize_str($crate::choice::Choice::name(*self))
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
                <String as serde::Deserialize>::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}
