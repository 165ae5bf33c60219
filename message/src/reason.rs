//! IBM MQ reason codes.

use std::fmt;

/// An IBM MQ reason code (`MQRC_*`, or `MQRCCF_*` in the reply to a command). It displays as its name and number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reason(i32);

macro_rules! reasons {
    ($($prefix:literal { $($name:ident = $code:literal,)* })*) => {
        impl Reason {
            $($(
                #[doc = concat!("`", $prefix, stringify!($name), "` (", $code, ").")]
                pub const $name: Reason = Reason($code);
            )*)*

            /// IBM's name for the code, if trommel ever gives it.
            pub const fn name(self) -> Option<&'static str> {
                match self.0 {
                    $($($code => Some(concat!($prefix, stringify!($name))),)*)*
                    // The constants of these names have the other prefix.
                    2035 => Some("MQRC_NOT_AUTHORIZED"),
                    3077 => Some("MQRCCF_NO_RETAINED_MSG"),
                    _ => None,
                }
            }
        }
    };
}

reasons! { "MQRC_" {
    NONE = 0,
    BACKED_OUT = 2003,
    BUFFER_ERROR = 2004,
    BUFFER_LENGTH_ERROR = 2005,
    CONNECTION_BROKEN = 2009,
    EXPIRY_ERROR = 2013,
    HCONN_ERROR = 2018,
    HOBJ_ERROR = 2019,
    MD_ERROR = 2026,
    MISSING_REPLY_TO_Q = 2027,
    MSG_TOO_BIG_FOR_Q = 2030,
    MSG_TOO_BIG_FOR_Q_MGR = 2031,
    NO_MSG_AVAILABLE = 2033,
    OBJECT_IN_USE = 2042,
    OPTIONS_ERROR = 2046,
    PRIORITY_ERROR = 2050,
    PUT_INHIBITED = 2051,
    Q_FULL = 2053,
    STORAGE_NOT_AVAILABLE = 2071,
    UNKNOWN_ALIAS_BASE_Q = 2082,
    UNKNOWN_OBJECT_NAME = 2085,
    OBJECT_ALREADY_EXISTS = 2100,
    OBJECT_DAMAGED = 2101,
    RESOURCE_PROBLEM = 2102,
    FORMAT_ERROR = 2110,
    SOURCE_CCSID_ERROR = 2111,
    NOT_CONVERTED = 2119,
    DH_ERROR = 2135,
    DLH_ERROR = 2141,
    HEADER_ERROR = 2142,
    IIH_ERROR = 2148,
    OBJECT_NAME_ERROR = 2152,
    Q_MGR_STOPPING = 2162,
    UNEXPECTED_ERROR = 2195,
    CALL_IN_PROGRESS = 2219,
    RMH_ERROR = 2220,
    MDE_ERROR = 2248,
    XQH_ERROR = 2260,
    NO_DESTINATIONS_AVAILABLE = 2270,
    FUNCTION_NOT_SUPPORTED = 2298,
    WIH_ERROR = 2333,
    RFH_ERROR = 2334,
    RFH_COMMAND_ERROR = 2336,
    RFH_PARM_ERROR = 2337,
    RFH_DUPLICATE_PARM = 2338,
    RFH_PARM_MISSING = 2339,
    BACKOUT_THRESHOLD_REACHED = 2362,
    EPH_ERROR = 2420,
    RFH_FORMAT_ERROR = 2421,
    TOPIC_STRING_ERROR = 2425,
    NO_SUBSCRIPTION = 2428,
    SUBSCRIPTION_IN_USE = 2429,
    SUB_USER_DATA_ERROR = 2431,
    SUB_ALREADY_EXISTS = 2432,
    DURABILITY_NOT_ALLOWED = 2436,
    NO_RETAINED_MSG = 2437,
    SUB_NAME_ERROR = 2440,
    PROPERTY_NAME_ERROR = 2442,
    SELECTOR_SYNTAX_ERROR = 2459,
    PROPERTY_NOT_AVAILABLE = 2471,
    PROP_NUMBER_FORMAT_ERROR = 2472,
    PUT_NOT_RETAINED = 2479,
    MIXED_CONTENT_NOT_ALLOWED = 2498,
    PUBLICATION_FAILURE = 2502,
    SUB_INHIBITED = 2503,
    SELECTOR_ALWAYS_FALSE = 2504,
    DURABILITY_NOT_ALTERABLE = 2509,
    TOPIC_NOT_ALTERABLE = 2510,
    SUBLEVEL_NOT_ALTERABLE = 2512,
    PROPERTY_NAME_LENGTH_ERR = 2513,
    SELECTION_STRING_ERROR = 2519,
    INVALID_DESTINATION = 2522,
    INVALID_SUBSCRIPTION = 2523,
    SELECTOR_NOT_ALTERABLE = 2524,
    RETAINED_MSG_Q_ERROR = 2525,
    RETAINED_NOT_DELIVERED = 2526,
    LOOPING_PUBLICATION = 2541,
    NO_SUBS_MATCHED = 2550,
    SELECTION_NOT_AVAILABLE = 2551,
    CONTENT_ERROR = 2554,
    ADMIN_TOPIC_STRING_ERROR = 2598,
} "MQRCCF_" {
    TOPIC_ERROR = 3072,
    NOT_REGISTERED = 3073,
    Q_NAME_ERROR = 3076,
    NOT_AUTHORIZED = 3081,
    REG_OPTIONS_ERROR = 3083,
    PUB_OPTIONS_ERROR = 3084,
    DEL_OPTIONS_ERROR = 3087,
    FILTER_ERROR = 3150,
    DUPLICATE_SUBSCRIPTION = 3152,
    SUBSCRIPTION_POINT_ERR = 3309,
    CLROUTE_NOT_ALTERABLE = 3367,
    CLUSTER_TOPIC_CONFLICT = 3368,
} }

impl Reason {
    /// Wraps any code, such as one that MQPUT returned.
    pub const fn new(code: i32) -> Reason {
        Reason(code)
    }

    /// The number.
    pub const fn code(self) -> i32 {
        self.0
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name() {
            Some(name) => write!(f, "{name} ({})", self.0),
            None => write!(f, "reason {}", self.0),
        }
    }
}
