//! The topic objects that every queue manager has.

use std::sync::LazyLock;

use crate::TopicObject;
use crate::objects::definition::BASE_TOPIC;

static SUPPLIED: LazyLock<[TopicObject; 6]> = LazyLock::new(|| {
    [
        (BASE_TOPIC, ""),
        ("SYSTEM.DEFAULT.TOPIC", ""),
        ("SYSTEM.BROKER.DEFAULT.STREAM", ""),
        ("SYSTEM.BROKER.DEFAULT.SUBPOINT", ""),
        ("SYSTEM.BROKER.ADMIN.STREAM", "SYSTEM.BROKER.ADMIN.STREAM"),
        ("SYSTEM.ADMIN.TOPIC", "$SYS/MQ"),
    ]
    .map(|(name, string)| TopicObject::new(name, string))
});

impl TopicObject {
    #[doc(hidden)]
    pub fn supplied(name: &str) -> Option<&'static TopicObject> {
        SUPPLIED.iter().find(|object| object.name == name)
    }
}
