//! MJCF as a list of tags, read as leniently as MuJoCo reads it, and written back in a form that has one reading.

use std::error::Error;

use quick_xml::Reader;
use quick_xml::escape::{escape, unescape};
use quick_xml::events::{BytesStart, Event};

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Element {
    pub name: String,
    pub attributes: Vec<(String, String)>,
    /// An index into the dropped files.
    pub file: usize,
    pub line: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Tag {
    Open(Element),
    Close(String),
    /// The content of a custom `text`.
    Data(String),
}

impl Element {
    pub fn get(&self, key: &str) -> Option<&str> {
        self.attributes.iter().find(|(own, _)| own == key).map(|(_, value)| value.as_str())
    }

    pub fn remove(&mut self, keys: &[&str]) {
        self.attributes.retain(|(key, _)| !keys.contains(&key.as_str()));
    }

    pub fn set(&mut self, key: &str, value: &str) {
        self.remove(&[key]);
        self.attributes.push((key.into(), value.into()));
    }
}

/// Adds the root element and all within it to `tags`, up to the first fault, which is given with its line.
pub(super) fn read(xml: &[u8], file: usize, tags: &mut Vec<Tag>) -> Result<(), (usize, String)> {
    let text = String::from_utf8_lossy(xml);
    let text = text.trim_start_matches('\u{feff}');
    let mut reader = Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    reader.config_mut().allow_dangling_amp = true;
    let (mut line, mut counted, mut depth) = (1, 0, 0);
    loop {
        let position = (reader.buffer_position() as usize).clamp(counted, text.len());
        line += text.as_bytes()[counted..position].iter().filter(|&&byte| byte == b'\n').count();
        counted = position;
        match reader.read_event().map_err(|error| (line, error.source().unwrap_or(&error).to_string()))? {
            Event::Start(start) => {
                tags.push(Tag::Open(element(&start, file, line).map_err(|why| (line, why))?));
                depth += 1;
            }
            Event::End(end) => {
                tags.push(Tag::Close(end.name().0.into()));
                depth -= 1;
                if depth == 0 {
                    return Ok(());
                }
            }
            Event::CData(data) if depth > 0 => tags.push(Tag::Data(String::from(&*data))),
            Event::Eof if depth == 0 => return Err((line, "it holds no XML".into())),
            Event::Eof => return Err((line, "it ends before its elements are closed".into())),
            _ => {}
        }
    }
}

fn element(start: &BytesStart, file: usize, line: usize) -> Result<Element, String> {
    let plain = |name: &str| {
        let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_:.-".contains(&byte));
        if is_plain && !name.is_empty() {
            Ok(name.to_owned())
        } else {
            Err(format!("'{name:.40}' is not a name"))
        }
    };
    let mut attributes = Vec::new();
    for attribute in start.attributes() {
        let attribute = attribute.map_err(|error| error.to_string())?;
        // MuJoCo takes a lone ampersand as it stands.
        let value = unescape(&attribute.value).unwrap_or_else(|_| (&*attribute.value).into());
        attributes.push((plain(attribute.key.0)?, value.replace(char::is_control, " ")));
    }
    Ok(Element { name: plain(start.name().0)?, attributes, file, line })
}

/// The file and line that each written line came from. All the documents of a model share one numbering, since MuJoCo's
/// errors give a line but no file.
pub(super) type Origins = Vec<(usize, usize)>;

pub(super) fn write(tags: &[Tag], origins: &mut Origins) -> String {
    let mut xml = "\n".repeat(origins.len().saturating_sub(1));
    for tag in tags {
        match tag {
            Tag::Open(element) => {
                xml += if origins.is_empty() { "<" } else { "\n<" };
                origins.push((element.file, element.line));
                xml += &element.name;
                for (key, value) in &element.attributes {
                    xml += &format!(" {key}=\"{}\"", escape(value));
                }
                xml += ">";
            }
            Tag::Close(name) => xml += &format!("</{name}>"),
            Tag::Data(data) => xml += &format!("<![CDATA[{}]]>", data.replace(char::is_control, " ")),
        }
    }
    xml
}

/// What can be told of a model's file without MuJoCo.
#[derive(Clone, Debug, PartialEq)]
pub struct Outline {
    /// The files that it includes or attaches, as it names them.
    pub includes: Vec<String>,
}

/// None unless the root is `<mujoco>`. A broken file has the outline of its sound part.
pub fn outline(xml: &[u8]) -> Option<Outline> {
    let mut tags = Vec::new();
    read(xml, 0, &mut tags).ok();
    let mut elements =
        tags.iter().filter_map(|tag| if let Tag::Open(element) = tag { Some(element) } else { None });
    elements.next().filter(|root| root.name == "mujoco")?;
    let parts = elements.filter(|element| element.name == "include" || element.name == "model");
    Some(Outline { includes: parts.filter_map(|element| Some(element.get("file")?.into())).collect() })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn written(xml: &str) -> Option<String> {
        let mut tags = Vec::new();
        read(xml.as_bytes(), 0, &mut tags).ok()?;
        Some(write(&tags, &mut Vec::new()))
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), ..Default::default() })]

        #[test]
        fn what_is_written_reads_back_the_same(
            body in r#"(<a>|</a>|<b c='"&lt;'/>|<b\n d="&"/>|<!-- -- -->|<!\[CDATA\[<\]\]>|[<>"'&=é \n/!?]){0,8}"#,
        ) {
            if let Some(once) = written(&format!("<mujoco>{body}</mujoco>")) {
                prop_assert_eq!(written(&once), Some(once));
            }
        }

        #[test]
        fn a_value_stays_one_value(value in r"\PC{0,20}") {
            let attributes = vec![("name".to_owned(), value)];
            let tags = vec![Tag::Open(Element { name: "a".into(), attributes, file: 0, line: 1 }), Tag::Close("a".into())];
            let mut again = Vec::new();
            prop_assert_eq!(read(write(&tags, &mut Vec::new()).as_bytes(), 0, &mut again), Ok(()));
            prop_assert_eq!(again, tags);
        }
    }
}
