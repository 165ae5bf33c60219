/*
 * trommel: in-process selection and routing of IBM MQ-style messages.
 * Licence: MIT OR Apache-2.0. Generated from the sources of the ffi crate by `make bless`.
 *
 * Three levels, each usable alone:
 *   trommel_selector   does this message match this selector?
 *   trommel_set        which of these selectors does it match?
 *   trommel_engine     where does it go?
 *
 * Status     A call that can fail returns a trommel_status, which is TROMMEL_OK (0) on success.
 *            "No match" is a result, not a failure. Expect new status codes.
 * Errors     The last parameter, `error`, may be NULL. Otherwise it is set to NULL on entry and, on
 *            failure, to an object that the caller frees with trommel_error_free.
 * NULL       Every pointer is checked, and NULL is TROMMEL_INVALID_ARGUMENT unless the comment
 *            allows it. An accessor given NULL, or an index out of range, returns 0, "" or NULL.
 *            Every _free accepts NULL, and so does every `length` that receives a length.
 * Ownership  Inputs are borrowed for the call only, except a message's buffer. An output handle is
 *            set to NULL on entry. Handles can be freed in any order.
 * Text       An input is a trommel_text in UTF-8: trommel_str("...") or trommel_strn(p, n).
 *            Returned text is NUL-terminated; an optional `length` parameter receives its length.
 * Structs    One that starts with `size` is initialised with TROMMEL_INIT(type). Zero means the
 *            default in every other field. Later releases only append fields.
 * Threads    A handle passed as const may be used by many threads at once. Each thread needs its
 *            own trommel_scratch, which holds its results. No thread is started unless asked for.
 */

#ifndef TROMMEL_H
#define TROMMEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

// The major version of this header.
#define TROMMEL_VERSION_MAJOR 0

// The minor version of this header.
#define TROMMEL_VERSION_MINOR 3

// The patch version of this header.
#define TROMMEL_VERSION_PATCH 0

// A subscription's level: add 0 to 9 to this.
#define TROMMEL_SUB_LEVEL 100

// Builds what stands under `Body`, in document order. It is valid only inside its callback, on that
// thread. Names and values are copied.
//
// Once a call has failed, the body is a content error that gives that first cause. So a parser
// need not check each status.
typedef struct trommel_builder trommel_builder;

// Decides where messages go. Any thread may use or change it at any time. A message sees it as it
// was at one moment, and never waits for a change.
typedef struct trommel_engine trommel_engine;

// Why a call failed, or one warning. Its texts name paths and positions, never message content,
// and they last as long as the object.
typedef struct trommel_error trommel_error;

// The messages that a shutdown hands back.
typedef struct trommel_leftovers trommel_leftovers;

// What a set found for one message. It lasts until the next use of the scratch that holds it,
// whatever happens to the set or the message.
typedef struct trommel_matches trommel_matches;

// An MQMD, a buffer, properties and addresses, in any combination. Each setter changes its own
// part only, and nothing is parsed until a selector needs it. One handle serves a whole loop.
typedef struct trommel_message trommel_message;

// Compiled models, for the settings of a selector or a set. An engine has its own.
typedef struct trommel_models trommel_models;

// Where a message goes, and whether to commit it. It and its texts last until the next use of the
// scratch that holds it, whatever happens to the engine or the message.
typedef struct trommel_outcome trommel_outcome;

// What ESQL content filters need to run, with the threads for batches and for subscribing in bulk.
// An engine with content filtering turned on has one of its own.
typedef struct trommel_provider trommel_provider;

// A list of proxies.
typedef struct trommel_proxies trommel_proxies;

// The statuses of some priority queues, at one moment.
typedef struct trommel_queue_list trommel_queue_list;

// An open message file: JSON envelopes, a dmpmqmsg dump, or a bare XML or JSON body.
typedef struct trommel_reader trommel_reader;

// Retained publications that the host is to deliver, in the order of their topics.
typedef struct trommel_replay trommel_replay;

// One thread's working memory. It serves any selector, set or engine, grows by itself, and holds a
// call's results until its next use. A call that finds it busy returns TROMMEL_IN_USE.
typedef struct trommel_scratch trommel_scratch;

// A compiled selector.
typedef struct trommel_selector trommel_selector;

// Indexed selectors. Any thread may add, remove and match at any time, and matching never waits.
typedef struct trommel_set trommel_set;

// An engine's subscriptions at one moment, in the order they subscribed.
typedef struct trommel_subscriptions trommel_subscriptions;

// The warnings of a check.
typedef struct trommel_warnings trommel_warnings;

// Takes messages from an engine's priority queues, one at a time. Each thread has its own.
typedef struct trommel_worker trommel_worker;

// An IBM MQ reason code. Any `MQRC_*` value may appear; these are the ones that handlers test.
typedef int32_t trommel_reason;

// MQRC_NONE.
#define TROMMEL_RC_NONE 0

// MQRC_Q_FULL.
#define TROMMEL_RC_Q_FULL 2053

// MQRC_SELECTOR_SYNTAX_ERROR.
#define TROMMEL_RC_SELECTOR_SYNTAX_ERROR 2459

// MQRC_PUBLICATION_FAILURE: a delivery failed that had to succeed.
#define TROMMEL_RC_PUBLICATION_FAILURE 2502

// MQRC_SELECTION_NOT_AVAILABLE: content filtering is off, or a selector is undecided.
#define TROMMEL_RC_SELECTION_NOT_AVAILABLE 2551

// MQRC_CONTENT_ERROR: the message cannot be parsed.
#define TROMMEL_RC_CONTENT_ERROR 2554

// What a call returns: TROMMEL_OK, or the kind of failure. The error object has the details.
typedef int32_t trommel_status;

// Success.
#define TROMMEL_OK 0

// A NULL pointer, a wrong size, an unknown constant, text that is not UTF-8, or a bad MQMD.
#define TROMMEL_INVALID_ARGUMENT 1

// A selector does not compile.
#define TROMMEL_SELECTOR_ERROR 2

// A message, or the part of it that was needed, cannot be read.
#define TROMMEL_CONTENT_ERROR 3

// A selector's evaluation failed, on a CAST for one.
#define TROMMEL_EVAL_ERROR 4

// Nothing has this id or name. Ids are never reused.
#define TROMMEL_NOT_FOUND 5

// Another call is using the scratch, or the call is one that a callback may not make.
#define TROMMEL_IN_USE 6

// A file or a configuration cannot be read, written or accepted.
#define TROMMEL_FILE_ERROR 7

// The engine refused a message or a request. The MQ reason code says why.
#define TROMMEL_REFUSED 8

// There are no more messages.
#define TROMMEL_NO_MESSAGE 9

// The caller's buffer is too small. The call reports the size it needs.
#define TROMMEL_BUFFER_TOO_SMALL 10

// A bug in trommel stopped the call. Every handle can still be used.
#define TROMMEL_INTERNAL_ERROR 11

// The priority queues are closed, and have nothing more for this worker.
#define TROMMEL_CLOSED 12

// The parser for a message's body.
typedef uint32_t trommel_domain;

// On a message: its `mcd` folder decides, or else the default domain. In settings: XML.
#define TROMMEL_DOMAIN_DEFAULT 0

// XML, under `Root.XMLNSC`.
#define TROMMEL_DOMAIN_XML 1

// JSON, under `Root.JSON.Data`.
#define TROMMEL_DOMAIN_JSON 2

// Plain bytes, as `Root.BLOB.BLOB`.
#define TROMMEL_DOMAIN_BLOB 3

// JSON if the body starts with a brace or a bracket, else XML. For settings only.
#define TROMMEL_DOMAIN_AUTO 4

// UTF-8 text, made with trommel_str or trommel_strn. With NULL for `data` it is absent, which
// means the default where there is one, and otherwise empty.
typedef struct {
    // The first byte. Text that the library returns is also NUL-terminated.
    const char *data;
    // The number of bytes, without any terminator.
    size_t length;
} trommel_text;

// A version 2 MQMD with IBM's layout and names, for programs that do not include `cmqc.h`. Every
// `md` parameter takes this or IBM's own MQMD, of version 1 or 2. Character fields are padded
// with blanks and have no terminator.
typedef struct {
    char StrucId[4];
    int32_t Version;
    int32_t Report;
    int32_t MsgType;
    int32_t Expiry;
    int32_t Feedback;
    int32_t Encoding;
    int32_t CodedCharSetId;
    char Format[8];
    int32_t Priority;
    int32_t Persistence;
    uint8_t MsgId[24];
    uint8_t CorrelId[24];
    int32_t BackoutCount;
    char ReplyToQ[48];
    char ReplyToQMgr[48];
    char UserIdentifier[12];
    uint8_t AccountingToken[32];
    char ApplIdentityData[32];
    int32_t PutApplType;
    char PutApplName[28];
    char PutDate[8];
    char PutTime[8];
    char ApplOriginData[4];
    uint8_t GroupId[24];
    int32_t MsgSeqNumber;
    int32_t Offset;
    int32_t MsgFlags;
    int32_t OriginalLength;
} trommel_mqmd;

// Which member of a trommel_value holds it.
typedef uint32_t trommel_value_kind;

// None: it is NULL or absent.
#define TROMMEL_VALUE_NULL 0

// `integer`, which is 0 or 1.
#define TROMMEL_VALUE_BOOLEAN 1

// `integer`.
#define TROMMEL_VALUE_INTEGER 2

// `real`.
#define TROMMEL_VALUE_DOUBLE 3

// `text`, in UTF-8. So is every value in XML, and an exact decimal, a date or a time.
#define TROMMEL_VALUE_STRING 4

// `text`, which holds any bytes.
#define TROMMEL_VALUE_BYTES 5

// A value from a message. Its texts are followed by a NUL, and last until the next value is read
// with their scratch.
typedef struct {
    // Set by TROMMEL_INIT.
    size_t size;
    // Which member holds it.
    trommel_value_kind kind;
    // Zero.
    uint32_t reserved;
    // A boolean or an integer.
    int64_t integer;
    // A double.
    double real;
    // A string or bytes. Otherwise it is empty.
    trommel_text text;
    // From trommel_message_property_at, the property's name. Otherwise it is empty.
    trommel_text name;
} trommel_value;

// Whether a message is business content or the acknowledgment of some.
typedef uint32_t trommel_xi_type;

// Business content.
#define TROMMEL_XI_REQUEST 0

// An acknowledgment.
#define TROMMEL_XI_ACKNOWLEDGMENT 1

// How a message is to be delivered.
typedef uint32_t trommel_qos;

// Exactly once.
#define TROMMEL_QOS_EO 0

// Exactly once, in order within its context.
#define TROMMEL_QOS_EOIO 1

// Best effort.
#define TROMMEL_QOS_BE 2

// Where on its way a message is queued.
typedef uint32_t trommel_site;

// The configured usage site.
#define TROMMEL_SITE_DEFAULT 0

// The sender system.
#define TROMMEL_SITE_SENDER 1

// The Integration Server, before receivers are determined.
#define TROMMEL_SITE_SERVER_INBOUND 2

// The Integration Server, once they are.
#define TROMMEL_SITE_SERVER_OUTBOUND 3

// The receiver system.
#define TROMMEL_SITE_RECEIVER 4

// A sender or a receiver. This struct never grows.
typedef struct {
    // The communication party.
    trommel_text party;
    // The agency that issued the party's name.
    trommel_text agency;
    // The agency's identification scheme.
    trommel_text scheme;
    // The communication component.
    trommel_text service;
    // The interface's name.
    trommel_text interface_name;
    // The interface's namespace.
    trommel_text interface_namespace;
} trommel_address;

// The SAP XI attributes of a message, which priority filters match.
typedef struct {
    // Set by TROMMEL_INIT.
    size_t size;
    // Request or acknowledgment.
    trommel_xi_type message_type;
    // The quality of service.
    trommel_qos qos;
    // Overrides the configured usage site.
    trommel_site site;
    // Zero.
    uint32_t reserved;
    // The serialization context of an EOIO message: the sender's queue name.
    trommel_text context;
    // Who sent the message.
    trommel_address sender;
    // Who is to receive it.
    trommel_address receiver;
} trommel_xi;

// The language of a selector.
typedef uint32_t trommel_dialect;

// Chosen from the selector's text.
#define TROMMEL_DIALECT_AUTO 0

// The message selectors of IBM MQ and JMS.
#define TROMMEL_DIALECT_SQL92 1

// The content filters of App Connect.
#define TROMMEL_DIALECT_ESQL 2

// Switches for compiling, to be joined with `|`.
typedef uint32_t trommel_compile_flags;

// A name without a prefix matches in any XML namespace.
#define TROMMEL_COMPILE_ANY_NAMESPACE 1

// A prefix that ESQL paths may use. This struct never grows.
typedef struct {
    // Such as "pain".
    trommel_text prefix;
    // Such as "urn:iso:std:iso:20022:tech:xsd:pain.001.001.03".
    trommel_text uri;
} trommel_namespace;

// How a selector is compiled.
typedef struct {
    // Set by TROMMEL_INIT.
    size_t size;
    // The language.
    trommel_dialect dialect;
    // Switches.
    trommel_compile_flags flags;
    // An array of prefixes.
    const trommel_namespace *namespaces;
    // How many there are.
    size_t namespace_count;
    // The longest selector, in bytes: 10,240 by default, 1 MiB at most.
    size_t selector_bytes;
    // The deepest nesting: 100 by default.
    size_t selector_nesting;
} trommel_compile_options;

// When a body is inflated before it is parsed.
typedef uint32_t trommel_gzip;

// If it starts as gzip does.
#define TROMMEL_GZIP_AUTO 0

// Unless it is empty.
#define TROMMEL_GZIP_ALWAYS 1

// Never.
#define TROMMEL_GZIP_NEVER 2

// How a selector or a set reads messages, and the limits on that. An engine has the same in its
// configuration.
typedef struct {
    // Set by TROMMEL_INIT.
    size_t size;
    // The parser when neither the caller nor an `mcd` folder names one: XML by default.
    trommel_domain default_domain;
    // What CCSID 0 in the MQMD means: 1208 (UTF-8) by default.
    int32_t default_ccsid;
    // Such as "Europe/Berlin": UTC by default.
    trommel_text time_zone;
    // Stops the clock at this many microseconds after 1970 began, for tests.
    uint64_t fixed_time;
    // Bytes in a message: 100 MiB by default.
    size_t message_bytes;
    // Nesting of a body, or of groups in a folder: 256 by default.
    size_t depth;
    // Nodes in a body: 16 million by default.
    size_t nodes;
    // Headers in a chain: 64 by default.
    size_t headers;
    // Bytes that a DTD may add: 1 MiB by default.
    size_t entity_bytes;
    // Expansions of a DTD's entities and attribute defaults: 100,000 by default.
    size_t entity_expansions;
    // Nesting of entities: 16 by default.
    size_t entity_depth;
    // Bytes in a computed value, beyond twice the message: 1 MiB by default.
    size_t value_bytes;
    // Steps of work for one selector: a million by default.
    uint64_t steps;
    // Further steps for each node of the message: 100 by default.
    uint64_t steps_per_node;
    // Work for one message, as a multiple of that for one selector: 100 by default.
    uint64_t message_steps_factor;
    // Bytes that a gzip body may inflate to: 16 MiB by default.
    size_t max_inflated_bytes;
    // When a body is inflated.
    trommel_gzip gzip;
    // Must be 0.
    uint32_t reserved;
    // For bodies that are neither XML nor JSON. The handle need not outlast the call.
    const trommel_models *models;
} trommel_settings;

// A selector's answer. A message matches only on TROMMEL_TRUE, so compare with that.
typedef uint32_t trommel_truth;

// No match.
#define TROMMEL_FALSE 0

// A match.
#define TROMMEL_TRUE 1

// No match, because a value is NULL or absent.
#define TROMMEL_UNKNOWN 2

// No answer: the message cannot be read, or the evaluation failed.
#define TROMMEL_FAILED 3

// How a report is written.
typedef uint32_t trommel_format;

// For people. The wording may change in any release.
#define TROMMEL_FORMAT_TEXT 0

// For programs.
#define TROMMEL_FORMAT_JSON 1

// One selector of a set. This struct never grows.
typedef struct {
    // The id that adding it gave.
    uint64_t id;
    // The caller's own 64 bits.
    uint64_t user_data;
} trommel_match;

// Switches for an engine, to be joined with `|`.
typedef uint32_t trommel_engine_flags;

// Subscriptions may have ESQL content filters. Without this or a provider they fail with 2551.
#define TROMMEL_ENGINE_CONTENT_FILTERING 1

// A message that cannot be parsed is withheld only from the subscriptions that need to parse it.
#define TROMMEL_ENGINE_SKIP_CONTENT_ERRORS 2

// A message is withheld only from the subscriptions whose selectors are undecided on it.
#define TROMMEL_ENGINE_SKIP_EVAL_ERRORS 4

// Durable subscriptions and persistent retained publications are kept in memory only. Without this
// or a state file they are refused, with 2436 and 2479.
#define TROMMEL_ENGINE_IN_MEMORY 8

// Turns a body into a tree with the trommel_builder_ calls, and returns TROMMEL_OK. Anything else
// makes the body a content error. The body comes after any headers, and is never empty; `ccsid` and
// `encoding` describe it.
//
// It runs at most once for each message, only if a selector mentions the body, and on any thread
// that matches messages. It must not change or free the message, nor throw or jump out.
typedef trommel_status (*trommel_parser_callback)(void *context,
                                                  const uint8_t *body,
                                                  size_t length,
                                                  int32_t ccsid,
                                                  int32_t encoding,
                                                  trommel_builder *builder);

// A parser of the host's, for a model of the kind `host`.
typedef struct {
    // Set by TROMMEL_INIT.
    size_t size;
    // The model's name. If the configuration has no such model, this defines it.
    trommel_text model;
    // The parser.
    trommel_parser_callback callback;
    // Passed to the callback. It must last as long as whatever uses the model.
    void *context;
} trommel_parser;

// An engine's configuration: a file, a text or neither, and the settings that override it.
typedef struct {
    // Set by TROMMEL_INIT.
    size_t size;
    // A TOML file, or a JSON one if its name ends in `.json`.
    const char *config_file;
    // Instead of a file: the TOML or JSON itself. Its paths are relative to the current folder.
    trommel_text config_text;
    // Where durable subscriptions and retained publications are kept. One engine at a time can
    // have it open.
    const char *state_file;
    // Switches to turn on.
    trommel_engine_flags flags;
    // The parser when neither the caller nor an `mcd` folder names one.
    trommel_domain default_domain;
    // Threads for a batch of messages: at most 32. With 1, the default, it is the caller's.
    uint32_t evaluation_threads;
    // Threads for subscribing in bulk, likewise.
    uint32_t validation_threads;
    // An array of the host's own parsers. A reload must give them again.
    const trommel_parser *parsers;
    // How many there are.
    size_t parser_count;
} trommel_engine_options;

// What an engine has done since it was made.
typedef struct {
    // Set by TROMMEL_INIT.
    size_t size;
    // Messages processed.
    uint64_t messages;
    // Messages whose verdict was not to commit.
    uint64_t refused;
    // Subscribers, summed over all messages.
    uint64_t matches;
    // The errors of all outcomes, fatal or not.
    uint64_t errors;
    // Copies that replication rules asked for.
    uint64_t copies;
    // How often a Skip flag kept a rule from copying.
    uint64_t skips;
    // Messages that no route of their router or message filter took.
    uint64_t unrouted;
    // Messages that were discarded on purpose.
    uint64_t discarded;
} trommel_counters;

// Switches for one publication, to be joined with `|`.
typedef uint32_t trommel_publish_flags;

// It stays on this node, as with MQPMO_SCOPE_QMGR.
#define TROMMEL_PUBLISH_LOCAL_ONLY 1

// If it goes nowhere, trommel_outcome_warning is 2550, as with MQPMO_WARN_IF_NO_SUBS_MATCHED.
#define TROMMEL_PUBLISH_WARN_IF_UNMATCHED 2

// Another member of a cluster forwarded it.
#define TROMMEL_PUBLISH_VIA_CLUSTER 4

// Where a publication comes from, and how far it may go.
typedef struct {
    // Set by TROMMEL_INIT.
    size_t size;
    // Switches.
    trommel_publish_flags flags;
    // Zero.
    uint32_t reserved;
    // The parent or child that forwarded it.
    trommel_text neighbour;
    // The names of the nodes it has passed. If this node is one, it fails with 2541.
    const trommel_text *route;
    // How many there are.
    size_t route_count;
    // The topic hosts that are down. It goes to one of them only if there is no other.
    const trommel_text *unreachable;
    // How many there are.
    size_t unreachable_count;
} trommel_publish_options;

// Which definitions an explanation covers.
typedef uint32_t trommel_focus;

// Those that take the message, and the nearest misses. The rest are counted.
#define TROMMEL_FOCUS_BRIEF 0

// Every one.
#define TROMMEL_FOCUS_ALL 1

// The subscription, filter, route, binding or rule with a given name.
#define TROMMEL_FOCUS_SUBSCRIPTION 2

// Those that lead to a given queue.
#define TROMMEL_FOCUS_DESTINATION 3

// The type of a field that is given as text.
typedef uint32_t trommel_field_type;

// A CHARACTER.
#define TROMMEL_FIELD_CHARACTER 0

// A DECIMAL, such as "-12.50".
#define TROMMEL_FIELD_DECIMAL 1

// A DATE, such as "2024-02-29".
#define TROMMEL_FIELD_DATE 2

// A TIMESTAMP, such as "2024-02-29 13:05:00".
#define TROMMEL_FIELD_TIMESTAMP 3

// NULL, whatever the text.
#define TROMMEL_FIELD_NULL 4

// A bad field, whatever the text. It fails only the selectors that read it.
#define TROMMEL_FIELD_BAD 5

// What becomes of the message itself, whatever copies are made of it.
typedef uint32_t trommel_fate;

// It has no puts, and is to be backed out.
#define TROMMEL_FATE_REFUSED 0

// A router, an exchange or a priority queue carries it. Or none of them applies, and a subscriber
// or another node gets it, or it is retained.
#define TROMMEL_FATE_DELIVERED 1

// It goes nowhere, and a definition says so. There may still be copies to put.
#define TROMMEL_FATE_DISCARDED 2

// The definition that discards a message. Both texts are empty if none does.
typedef struct {
    // Set by TROMMEL_INIT.
    size_t size;
    // "router", "exchange", "topic object" or "replication rule". A message filter is a router.
    trommel_text kind;
    // Its name, which for a router is its source.
    trommel_text name;
} trommel_discarder;

// What the priority filters made of a message. A text that does not apply is empty.
typedef struct {
    // Set by TROMMEL_INIT.
    size_t size;
    // The priority queue, such as "XBT10000". It is empty for a message that is not queued.
    trommel_text queue;
    // The queue's first four characters.
    trommel_text prefix;
    // The filter that won.
    trommel_text filter;
    // The real queue that this filter names.
    trommel_text destination;
    // The MQMD priority that this filter names, or -1.
    int32_t priority;
    // Zero.
    uint32_t reserved;
} trommel_placement;

// Why a put is made. Expect new kinds, and carry them out like the others.
typedef uint32_t trommel_put_kind;

// A subscription matches.
#define TROMMEL_PUT_SUBSCRIBER 1

// A proxy subscription of another node matches.
#define TROMMEL_PUT_FORWARD 2

// Its priority queue carries the message.
#define TROMMEL_PUT_PRIORITY 3

// A binding or a router leads to the queue.
#define TROMMEL_PUT_QUEUE 4

// A replication rule asks for a copy.
#define TROMMEL_PUT_REPLICA 5

// One message for the host to put on one queue, ready for MQPUT1.
typedef struct {
    // Set by TROMMEL_INIT.
    size_t size;
    // The queue to put to. Without a destination, a subscription's queue has its name, and a
    // priority queue its SAP name. A forward goes to TROMMEL.FORWARDS.
    trommel_text queue;
    // Its queue manager. It is empty for the local one, and is the node's name for a forward.
    trommel_text queue_manager;
    // The subscription, node, filter, route or its router's source, exchange or rule that asks for it.
    trommel_text name;
    // The message's own buffer. See also trommel_outcome_put_bytes.
    const void *buffer;
    // Its length.
    size_t length;
    // The caller's own 64 bits of a subscription, or else 0.
    uint64_t user_data;
    // Why it is made.
    trommel_put_kind kind;
    // The MQOO_* options with which the queue must be open.
    int32_t open_options;
    // The MQPMO_* options for its context and message id. Add MQPMO_SYNCPOINT to them.
    int32_t put_options;
    // 1 if the message is to be backed out when this put fails, or else 0.
    uint32_t required;
    // 1 if a copy that its queue refuses may go to the dead-letter queue, which then counts as
    // success (USEDLQ), or else 0.
    uint32_t may_dead_letter;
    // 1 if it is for a durable subscription, or else 0.
    uint32_t durable;
    // The subscription's id, or else 0.
    uint64_t id;
    // The subscription's USERDATA.
    trommel_text sub_user_data;
    // The cluster through which a forward goes. It is empty for a parent or child.
    trommel_text cluster;
} trommel_put;

// Switches for a subscription, to be joined with `|`.
typedef uint32_t trommel_subscription_flags;

// It outlives being closed and, with a state file, a restart. It needs a name.
#define TROMMEL_SUBSCRIPTION_DURABLE 1

// It takes publications from this node only, and causes no proxy (MQSO_SCOPE_QMGR).
#define TROMMEL_SUBSCRIPTION_LOCAL_ONLY 2

// In its topic `*` and `?` are the wildcards, not `#` and `+` (MQSO_WILDCARD_CHAR).
#define TROMMEL_SUBSCRIPTION_CHAR_WILDCARDS 4

// It goes without the publications that were retained before it (MQSO_NEW_PUBLICATIONS_ONLY).
#define TROMMEL_SUBSCRIPTION_NEW_ONLY 8

// It gets only what trommel_engine_request gives (MQSO_PUBLICATIONS_ON_REQUEST).
#define TROMMEL_SUBSCRIPTION_ON_REQUEST 16

// The bytes of its copies have no `mqps` folder, as with PSPROP(NONE).
#define TROMMEL_SUBSCRIPTION_NO_PROPERTIES 32

// The priority of a subscription's copies (PUBPRTY).
typedef uint32_t trommel_copy_priority;

// The publisher's or, when altering, what the subscription has.
#define TROMMEL_PRIORITY_DEFAULT 0

// The publisher's.
#define TROMMEL_PRIORITY_AS_PUBLISHED 1

// The destination queue's default.
#define TROMMEL_PRIORITY_AS_QUEUE 2

// A fixed priority: add 0 to 9 to this.
#define TROMMEL_PRIORITY_FIXED 100

// The persistence of a subscription's copies.
typedef uint32_t trommel_copy_persistence;

// The publisher's or, when altering, what the subscription has.
#define TROMMEL_PERSISTENCE_DEFAULT 0

// The publisher's.
#define TROMMEL_PERSISTENCE_AS_PUBLISHED 1

// The destination queue's default.
#define TROMMEL_PERSISTENCE_AS_QUEUE 2

// Always persistent.
#define TROMMEL_PERSISTENCE_ALWAYS 3

// Never persistent.
#define TROMMEL_PERSISTENCE_NEVER 4

// A topic pattern, a selector and a destination: what MQSD holds.
typedef struct {
    // Set by TROMMEL_INIT.
    size_t size;
    // Unique in the engine. One that is not durable needs none.
    trommel_text name;
    // The topic string, which may hold wildcards: `#` by default.
    trommel_text topic;
    // The name of a topic object, whose string goes before `topic`.
    trommel_text topic_object;
    // An SQL92 selector or an ESQL content filter. The engine's configuration gives its namespaces.
    trommel_text selector;
    // The queue that the host puts its copies to.
    trommel_text destination;
    // That queue's queue manager.
    trommel_text queue_manager;
    // A text that comes back with each delivery (USERDATA).
    trommel_text sub_user_data;
    // The `CorrelId` of its copies: any 24 bytes or fewer. By default they keep the publisher's.
    trommel_text correl_id;
    // 64 bits of the caller's that come back with each delivery.
    uint64_t user_data;
    // How long it lives, in tenths of a second. By default, until it is removed.
    uint64_t expiry;
    // Switches.
    trommel_subscription_flags flags;
    // The selector's language.
    trommel_dialect dialect;
    // The priority of its copies.
    trommel_copy_priority priority;
    // The persistence of its copies.
    trommel_copy_persistence persistence;
    // The `AccountingToken` of its copies: any 32 bytes or fewer (PUBACCT).
    trommel_text accounting_token;
    // The `ApplIdentityData` of its copies: 32 bytes at most (PUBAPPID).
    trommel_text appl_identity_data;
    // TROMMEL_SUB_LEVEL plus its level, which is 1 by default. Of the subscriptions that match,
    // only those on the highest level get a publication.
    uint32_t level;
    // Zero.
    uint32_t reserved;
} trommel_subscription;

// What trommel_engine_sub may do, as the options of MQSUB say it.
typedef uint32_t trommel_sub_mode;

// Make a new subscription; 2432 if the name is taken.
#define TROMMEL_SUB_CREATE 0

// Take up an existing one as it is, except for any new `user_data`; 2428 if there is none.
#define TROMMEL_SUB_RESUME 1

// Resume, and change the fields that are set. Topic, selector and flags cannot change.
#define TROMMEL_SUB_ALTER 2

// Whichever of the two applies.
#define TROMMEL_SUB_CREATE_OR_RESUME 3

// Whichever of the two applies.
#define TROMMEL_SUB_CREATE_OR_ALTER 4

// One subscription of a list. Its texts belong to the list, and those that it lacks are empty.
typedef struct {
    // Set by TROMMEL_INIT.
    size_t size;
    // Its id.
    uint64_t id;
    // Its name.
    trommel_text name;
    // Its whole topic string.
    trommel_text topic;
    // Its selector, as it was given.
    trommel_text selector;
    // Its destination queue.
    trommel_text destination;
    // That queue's queue manager.
    trommel_text queue_manager;
    // The caller's 64 bits.
    uint64_t user_data;
    // The messages for which it was a subscriber. It is 0 unless the configuration has
    // `subscriptions = true` under `[counters]`.
    uint64_t matched;
    // Likewise, the errors that outcomes listed for it.
    uint64_t errors;
    // 1 if it is durable, or else 0.
    uint32_t durable;
    // Zero.
    uint32_t reserved;
} trommel_subscription_info;

// What happens to a proxy.
typedef uint32_t trommel_proxy_action;

// Its node needs it from now on.
#define TROMMEL_PROXY_SUBSCRIBE 0

// Its node needs it no longer.
#define TROMMEL_PROXY_CANCEL 1

// A node's request that others forward the publications on a topic. It names a cluster or a
// neighbour, and the other is empty.
typedef struct {
    // Set by TROMMEL_INIT.
    size_t size;
    // A pattern with `#` and `+`. Selectors never travel.
    trommel_text topic;
    // The cluster to whose other members it goes.
    trommel_text cluster;
    // The parent or child to which it goes.
    trommel_text neighbour;
    // In a hierarchy, the stream. It is empty for the default one.
    trommel_text stream;
    // What happens to it.
    trommel_proxy_action action;
    // Zero.
    uint32_t reserved;
    // The one member of the cluster to which it goes, if the topic is routed through hosts.
    trommel_text host;
} trommel_proxy;

// Which payloads a filter takes.
typedef uint32_t trommel_size_test;

// Those of any size.
#define TROMMEL_SIZE_ANY 0

// Those below `size_kb`.
#define TROMMEL_SIZE_SMALLER 1

// Those above `size_kb`.
#define TROMMEL_SIZE_LARGER 2

// Switches of a priority filter, to be joined with `|`.
typedef uint32_t trommel_filter_flags;

// It is added without taking part.
#define TROMMEL_FILTER_INACTIVE 1

// Its `priority` counts.
#define TROMMEL_FILTER_SETS_PRIORITY 2

// A priority filter. It matches a message for which all that it gives holds.
typedef struct {
    // Set by TROMMEL_INIT.
    size_t size;
    // Its unique name.
    trommel_text name;
    // The name of the ID that the sender must fit.
    trommel_text sender_id;
    // Or an ID of the filter's own, in which an absent text or "*" matches anything.
    const trommel_address *sender;
    // As `sender_id`, for the receiver.
    trommel_text receiver_id;
    // As `sender`, for the receiver.
    const trommel_address *receiver;
    // A context, "*", or a start such as "ABC*". With this the filter takes only EOIO messages,
    // and without it only EO messages.
    trommel_text eoio_queue;
    // A selector that must be true.
    trommel_text selector;
    // The prefix that it gives, such as "XBT1". Absent means the usual one.
    trommel_text prefix;
    // A real queue to put the message to.
    trommel_text destination;
    // Its usage site.
    trommel_site site;
    // Requests or acknowledgments.
    trommel_xi_type message_type;
    // How `size_kb` is compared with the payload.
    trommel_size_test size_test;
    // In units of 1,024 bytes.
    uint32_t size_kb;
    // The selector's dialect.
    trommel_dialect dialect;
    // An MQMD priority of 0 to 9, with TROMMEL_FILTER_SETS_PRIORITY.
    int32_t priority;
    // Switches.
    trommel_filter_flags flags;
    // Zero.
    uint32_t reserved;
} trommel_filter;

// What a priority queue is doing. Expect new states.
typedef uint32_t trommel_queue_state;

// It has no unfinished message.
#define TROMMEL_QUEUE_EMPTY 0

// Its messages wait for a worker.
#define TROMMEL_QUEUE_READY 1

// A message is in flight.
#define TROMMEL_QUEUE_RUNNING 2

// It waits until earlier messages of its EOIO context, in another queue, have finished.
#define TROMMEL_QUEUE_STOPPED 3

// A message has failed. That blocks an EOIO queue, but no other.
#define TROMMEL_QUEUE_FAILED 4

// A priority queue's depth, state and counts. EO queues that share a prefix count as one.
typedef struct {
    // Set by TROMMEL_INIT.
    size_t size;
    // The queue, or only a prefix. It is NUL-terminated.
    char name[28];
    // What it is doing.
    trommel_queue_state state;
    // Its unfinished messages: waiting, in flight or failed.
    uint64_t depth;
    // How many of those workers hold.
    uint64_t in_flight;
    // How many of those have failed.
    uint64_t failed;
    // How many messages it has accepted. An EOIO queue's counts end when its context empties.
    uint64_t accepted;
    // How many were acknowledged.
    uint64_t acknowledged;
    // How many were cancelled, or handed back at shutdown.
    uint64_t cancelled;
    // How many retries there were.
    uint64_t retried;
} trommel_queue_status;

// How a worker is done with a message.
typedef uint32_t trommel_ending;

// It is finished, and the next message of its context can start.
#define TROMMEL_ACKNOWLEDGE 0

// It can be taken again at once. An EOIO message stays first, and an EO message goes to the end.
#define TROMMEL_RETRY 1

// It is given up, and the next message of its context can start.
#define TROMMEL_CANCEL 2

// It is set aside until trommel_engine_retry_failed or trommel_engine_cancel_failed. An EOIO
// message blocks its own context meanwhile.
#define TROMMEL_FAIL 3

// How an exchange compares a message with its bindings.
typedef uint32_t trommel_exchange_type;

// The binding's key equals the routing key.
#define TROMMEL_EXCHANGE_DIRECT 0

// Every binding matches.
#define TROMMEL_EXCHANGE_FANOUT 1

// The binding's key is a pattern of words between dots: `*` takes one, `#` any number.
#define TROMMEL_EXCHANGE_TOPIC 2

// The binding's arguments are compared with the message's properties.
#define TROMMEL_EXCHANGE_HEADERS 3

// A binding from an exchange to a queue or to another exchange.
typedef struct {
    // Set by TROMMEL_INIT.
    size_t size;
    // The source.
    trommel_text exchange;
    // The queue that it leads to.
    trommel_text queue;
    // Or else the exchange that it leads to.
    trommel_text to_exchange;
    // The binding key of a direct or topic exchange.
    trommel_text key;
    // For a headers exchange, a JSON object such as `{"x-match":"any","region":"EU"}`.
    trommel_text arguments;
    // A selector that must be true as well.
    trommel_text selector;
    // The selector's dialect.
    trommel_dialect dialect;
    // Zero.
    uint32_t reserved;
} trommel_binding;

// One choice of a router. This struct never grows.
typedef struct {
    // What must be true of the message, in either dialect.
    trommel_text selector;
    // Where the message then goes.
    trommel_text queue;
} trommel_route;

// How much a line of the log matters.
typedef uint32_t trommel_log_level;

// Something failed.
#define TROMMEL_LOG_ERROR 0

// Something needs attention, such as a message that cannot be parsed.
#define TROMMEL_LOG_WARNING 1

// A change, such as a new configuration.
#define TROMMEL_LOG_INFO 2

// Detail.
#define TROMMEL_LOG_DEBUG 3

// Takes one line of the log, which lasts for the call and holds no message content.
//
// It may run on any thread that calls the library, on a batch's threads, and on several at once.
// It may call the library with a scratch of its own; those calls log nothing. It must not change
// or free the message of the call that it interrupts, nor throw or `longjmp`.
typedef void (*trommel_log_callback)(void *context, trommel_log_level level, const char *text);

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The version of the library in use, such as "0.3.0". The text is static.
const char *trommel_version(void);

// The version of the library in use as a number: major * 10000 + minor * 100 + patch.
uint32_t trommel_version_number(void);

// IBM's name for a reason code, such as "MQRC_CONTENT_ERROR", or "" for one that trommel never
// gives. The text is static.
const char *trommel_reason_name(trommel_reason reason);

// Frees a string that the library returned through a `char **`.
void trommel_string_free(char *string);

// The status that the call returned. For a warning it is TROMMEL_OK.
trommel_status trommel_error_status(const trommel_error *error);

// The nearest MQ reason code.
trommel_reason trommel_error_reason(const trommel_error *error);

// The cause and the place.
const char *trommel_error_text(const trommel_error *error);

// What to write instead, or "".
const char *trommel_error_hint(const trommel_error *error);

// The text with the selector's line, carets and the hint, over several lines. Where there is no
// selector to show, it is trommel_error_text.
const char *trommel_error_rendered(const trommel_error *error);

// A name for programs to test: a warning's kind, such as "hyphenated-name", or the part of the
// engine that an outcome's error comes from. Otherwise "".
const char *trommel_error_code(const trommel_error *error);

// The name of the subscription or rule that an outcome's error is about, or "".
const char *trommel_error_subject(const trommel_error *error);

// The id of the subscription that an outcome's error is about, or 0.
uint64_t trommel_error_id(const trommel_error *error);

// Where the cause starts in the selector's text, in bytes from 0.
size_t trommel_error_offset(const trommel_error *error);

// How many bytes of the selector's text the cause covers.
size_t trommel_error_length(const trommel_error *error);

// The line in the file, or else in the selector, from 1. It is 0 where there is none.
size_t trommel_error_line(const trommel_error *error);

// The column in the selector, in characters from 1. It is 0 where there is none.
size_t trommel_error_column(const trommel_error *error);

// Which item failed, from 0, in a call that takes an array.
size_t trommel_error_index(const trommel_error *error);

// Frees an error.
void trommel_error_free(trommel_error *error);

// Makes an empty message with the default MQMD.
trommel_status trommel_message_new(trommel_message **message, trommel_error **error);

// Frees a message, but not a buffer that it borrows.
void trommel_message_free(trommel_message *message);

// Makes a message as new, and keeps its memory for the next one.
void trommel_message_clear(trommel_message *message);

// Sets what MQGET returned: the MQMD, which is copied, and the buffer, which is borrowed until the
// message is set again, cleared or freed. `buffer` may be NULL if `length` is 0. After a failure
// the message has no buffer.
trommel_status trommel_message_set_mq(trommel_message *message,
                                      const void *md,
                                      const void *buffer,
                                      size_t length,
                                      trommel_error **error);

// Sets the MQMD alone, which is copied.
trommel_status trommel_message_set_md(trommel_message *message,
                                      const void *md,
                                      trommel_error **error);

// Sets the buffer alone, which is borrowed as by trommel_message_set_mq. With the default MQMD it
// is a body in UTF-8. `body` may be NULL if `length` is 0.
trommel_status trommel_message_set_body(trommel_message *message,
                                        const void *body,
                                        size_t length,
                                        trommel_error **error);

// Chooses the body's parser, whatever the `mcd` folder says.
trommel_status trommel_message_set_domain(trommel_message *message,
                                          trommel_domain domain,
                                          trommel_error **error);

// Chooses the model that reads the body, by its name. It overrides the domain and the `mcd` folder.
trommel_status trommel_message_set_model(trommel_message *message,
                                         trommel_text model,
                                         trommel_error **error);

// Sets the topic. Without one, the buffer's is used: `mqps.Top`, or that of a `psc` command.
trommel_status trommel_message_set_topic(trommel_message *message,
                                         trommel_text topic,
                                         trommel_error **error);

// Sets a label of the caller's, which explanations repeat.
trommel_status trommel_message_set_id(trommel_message *message,
                                      trommel_text id,
                                      trommel_error **error);

// Sets the queue it was put to, which replication rules and routers match. An engine that has
// either refuses a message that nothing takes and whose queue is not set. The empty name says that
// it was on no queue, and trommel_str(NULL) unsets it.
trommel_status trommel_message_set_queue(trommel_message *message,
                                         trommel_text queue,
                                         trommel_error **error);

// Sets the exchange it was published to.
trommel_status trommel_message_set_exchange(trommel_message *message,
                                            trommel_text exchange,
                                            trommel_error **error);

// Sets the routing key it was published with.
trommel_status trommel_message_set_routing_key(trommel_message *message,
                                               trommel_text routing_key,
                                               trommel_error **error);

// Replaces the whole message by a copy of a JSON envelope, such as
// `{"topic":"orders/eu","properties":{"qty":5},"body":"<Order/>"}`. After a failure the message is
// empty.
trommel_status trommel_message_set_envelope(trommel_message *message,
                                            trommel_text json,
                                            trommel_error **error);

// Copies the message's MQMD to `md`, whose `StrucId` and `Version` the caller has set.
trommel_status trommel_message_md(const trommel_message *message, void *md, trommel_error **error);

// The message's buffer, headers included. It lasts until the message is changed or freed.
const void *trommel_message_buffer(const trommel_message *message, size_t *length);

// The message's label, or "". It lasts until the message is changed or freed.
const char *trommel_message_id(const trommel_message *message, size_t *length);

// Whether it is to be kept as its topic's retained publication, as with MQPMO_RETAIN: 1 or 0.
trommel_status trommel_message_set_retain(trommel_message *message,
                                          uint32_t retain,
                                          trommel_error **error);

// Sets the highest level of subscription that can get it (PubLevel): 0 to 9, and 9 by default.
trommel_status trommel_message_set_pub_level(trommel_message *message,
                                             uint32_t level,
                                             trommel_error **error);

// Gives `md` the values of MQMD_DEFAULT, but with `Version` 2.
void trommel_mqmd_init(trommel_mqmd *md);

// Sets a string property. Like every property it is copied, replaces an earlier value, and hides
// one of the same name in the buffer. A name without a dot is in the `usr` folder.
trommel_status trommel_message_set_string(trommel_message *message,
                                          trommel_text name,
                                          trommel_text value,
                                          trommel_error **error);

// Sets an integer property, of any MQ width.
trommel_status trommel_message_set_integer(trommel_message *message,
                                           trommel_text name,
                                           int64_t value,
                                           trommel_error **error);

// Sets a floating-point property.
trommel_status trommel_message_set_double(trommel_message *message,
                                          trommel_text name,
                                          double value,
                                          trommel_error **error);

// Sets a boolean property: true unless `value` is 0.
trommel_status trommel_message_set_boolean(trommel_message *message,
                                           trommel_text name,
                                           int32_t value,
                                           trommel_error **error);

// Sets a byte-string property. `value` may be NULL if `length` is 0.
trommel_status trommel_message_set_bytes(trommel_message *message,
                                         trommel_text name,
                                         const void *value,
                                         size_t length,
                                         trommel_error **error);

// Sets a property to null, which selectors cannot tell from absent.
trommel_status trommel_message_set_null(trommel_message *message,
                                        trommel_text name,
                                        trommel_error **error);

// Reads the topic that a message is published to: the one that was set, or else the first in its
// headers. Without one, the value is NULL. Initialise `value` with TROMMEL_INIT.
trommel_status trommel_message_topic(const trommel_message *message,
                                     trommel_scratch *scratch,
                                     trommel_value *value,
                                     trommel_error **error);

// Reads a property, set beside the buffer or in an MQRFH2: `region`, or `jms.Cid`.
trommel_status trommel_message_property(const trommel_message *message,
                                        trommel_text name,
                                        trommel_scratch *scratch,
                                        trommel_value *value,
                                        trommel_error **error);

// Reads a message's properties one by one, each with its name. After the last it returns
// TROMMEL_NOT_FOUND. Each call reads the headers anew.
trommel_status trommel_message_property_at(const trommel_message *message,
                                           size_t index,
                                           trommel_scratch *scratch,
                                           trommel_value *value,
                                           trommel_error **error);

// Reads a field of a message. Compile its path alone as the selector, such as `Body.Order.Qty`;
// its namespaces and settings then apply. Any other selector gives its truth, as a boolean or NULL.
trommel_status trommel_selector_value(const trommel_selector *selector,
                                      const trommel_message *message,
                                      trommel_scratch *scratch,
                                      trommel_value *value,
                                      trommel_error **error);

// Sets what priority filters match. It is copied.
trommel_status trommel_message_set_xi(trommel_message *message,
                                      const trommel_xi *xi,
                                      trommel_error **error);

// Opens a message file. Its content and its name tell the format.
trommel_status trommel_reader_open(const char *path,
                                   trommel_reader **reader,
                                   trommel_error **error);

// Replaces `message` by the file's next one, whose buffer it then owns.
//
// Returns TROMMEL_NO_MESSAGE at the end. After TROMMEL_CONTENT_ERROR, for a bad entry in the file,
// the next call goes on with the entry that follows.
trommel_status trommel_reader_next(trommel_reader *reader,
                                   trommel_message *message,
                                   trommel_error **error);

// Gets the next message as MQGET with MQGMO_PROPERTIES_FORCE_MQRFH2 does: an envelope's topic,
// domain and properties come in an MQRFH2 at the start of `buffer`. The caller has set `StrucId`
// and `Version` in `md`. `buffer` may be NULL if `capacity` is 0.
//
// Returns as trommel_reader_next does, or TROMMEL_BUFFER_TOO_SMALL: then `*data_length` is the
// size needed, and the next call gets the same message.
trommel_status trommel_reader_get(trommel_reader *reader,
                                  void *md,
                                  void *buffer,
                                  size_t capacity,
                                  size_t *data_length,
                                  trommel_error **error);

// The queue that the last message was saved from: an envelope's `queue`, or the one that a dump
// names. It is NULL if the file does not say, and lasts until the reader is next used.
const char *trommel_reader_queue(const trommel_reader *reader, size_t *length);

// Closes the file.
void trommel_reader_free(trommel_reader *reader);

// Makes a scratch.
trommel_status trommel_scratch_new(trommel_scratch **scratch, trommel_error **error);

// Frees a scratch and the results in it, and joins its threads. It does nothing to a scratch that
// a call is using.
void trommel_scratch_free(trommel_scratch *scratch);

// Compiles a selector. `options` may be NULL. On TROMMEL_SELECTOR_ERROR the error has the place
// and often a hint; trommel_error_rendered shows both.
trommel_status trommel_selector_compile(trommel_text text,
                                        const trommel_compile_options *options,
                                        trommel_selector **selector,
                                        trommel_error **error);

// Sets how the selector reads messages. `settings` may be NULL, for the defaults.
trommel_status trommel_selector_configure(trommel_selector *selector,
                                          const trommel_settings *settings,
                                          trommel_error **error);

// Frees a selector.
void trommel_selector_free(trommel_selector *selector);

// The dialect that the selector was compiled in.
trommel_dialect trommel_selector_dialect(const trommel_selector *selector);

// Whether the selector needs the message's body.
bool trommel_selector_reads_body(const trommel_selector *selector);

// Evaluates the selector on one message. On TROMMEL_CONTENT_ERROR and TROMMEL_EVAL_ERROR, `*truth`
// is TROMMEL_FAILED.
trommel_status trommel_selector_evaluate(const trommel_selector *selector,
                                         const trommel_message *message,
                                         trommel_scratch *scratch,
                                         trommel_truth *truth,
                                         trommel_error **error);

// Evaluates the selector on `count` messages and fills `truths` in their order. A message that
// fails gets TROMMEL_FAILED and does not fail the call; evaluate it alone to learn why.
//
// `threads` is at most 32; with 0 or 1 the caller's thread does the work. The threads belong to
// the scratch, and last until it is freed or asked for another number.
trommel_status trommel_selector_evaluate_batch(const trommel_selector *selector,
                                               trommel_message *const *messages,
                                               size_t count,
                                               uint32_t threads,
                                               trommel_scratch *scratch,
                                               trommel_truth *truths,
                                               trommel_error **error);

// Explains the selector's answer on a message: each clause with its result and the values it saw.
// The report shows message content. Free it with trommel_string_free.
trommel_status trommel_selector_explain(const trommel_selector *selector,
                                        const trommel_message *message,
                                        trommel_format format,
                                        char **report,
                                        trommel_error **error);

// Looks for likely mistakes in a selector. `sample` may be NULL; with one, there are also warnings
// of paths that it lacks or repeats. Free the list with trommel_warnings_free.
trommel_status trommel_selector_check(const trommel_selector *selector,
                                      const trommel_message *sample,
                                      trommel_warnings **warnings,
                                      trommel_error **error);

// Makes an empty set. `settings` may be NULL.
trommel_status trommel_set_new(const trommel_settings *settings,
                               trommel_set **set,
                               trommel_error **error);

// Frees a set, once no call is using it.
void trommel_set_free(trommel_set *set);

// Compiles a selector and adds it. Its id is never 0 and never reused. `options` and `id` may be
// NULL.
trommel_status trommel_set_add(const trommel_set *set,
                               trommel_text text,
                               const trommel_compile_options *options,
                               uint64_t user_data,
                               uint64_t *id,
                               trommel_error **error);

// Compiles `count` selectors and adds all or none, faster than one by one. trommel_error_index
// names the first that does not compile.
//
// `options`, `user_data` and `ids` may be NULL. Without `user_data`, each selector has its index
// in `texts`.
trommel_status trommel_set_add_all(const trommel_set *set,
                                   const trommel_text *texts,
                                   size_t count,
                                   const trommel_compile_options *options,
                                   const uint64_t *user_data,
                                   uint64_t *ids,
                                   trommel_error **error);

// Removes a selector, or returns TROMMEL_NOT_FOUND. Only a match that began before this call
// returned can still report it.
trommel_status trommel_set_remove(const trommel_set *set, uint64_t id, trommel_error **error);

// How many selectors the set holds.
size_t trommel_set_count(const trommel_set *set);

// Finds the selectors that match a message. Those that give no answer, on a broken body or a
// failed CAST, do not fail the call: see trommel_matches_failure_count. A message over the limit
// on size or work does.
trommel_status trommel_set_match(const trommel_set *set,
                                 const trommel_message *message,
                                 trommel_scratch *scratch,
                                 const trommel_matches **matches,
                                 trommel_error **error);

// Matches `count` messages and fills `results` in their order. One bad message does not fail the
// call: see trommel_matches_status. `threads` is as for trommel_selector_evaluate_batch.
trommel_status trommel_set_match_batch(const trommel_set *set,
                                       trommel_message *const *messages,
                                       size_t count,
                                       uint32_t threads,
                                       trommel_scratch *scratch,
                                       const trommel_matches **results,
                                       trommel_error **error);

// What trommel_set_match would have returned for this message of a batch.
trommel_status trommel_matches_status(const trommel_matches *matches, trommel_error **error);

// How many selectors matched.
size_t trommel_matches_count(const trommel_matches *matches);

// The array of the selectors that matched, in the order they were added. It is NULL when empty.
const trommel_match *trommel_matches_array(const trommel_matches *matches);

// How many selectors gave no answer: those that need a part of the message that cannot be read,
// and those whose evaluation failed and that might have matched.
size_t trommel_matches_failure_count(const trommel_matches *matches);

// One selector that gave no answer, or NULL. `cause` may be NULL; otherwise it receives an error
// for the caller to free.
const trommel_match *trommel_matches_failure(const trommel_matches *matches,
                                             size_t index,
                                             trommel_error **cause);

// How many warnings there are.
size_t trommel_warnings_count(const trommel_warnings *warnings);

// One warning, to be read with the trommel_error_ accessors. It belongs to the list.
const trommel_error *trommel_warnings_get(const trommel_warnings *warnings, size_t index);

// Frees a list and its warnings.
void trommel_warnings_free(trommel_warnings *warnings);

// Makes an engine. `options` may be NULL, for an empty one with content filtering off.
trommel_status trommel_engine_new(const trommel_engine_options *options,
                                  trommel_engine **engine,
                                  trommel_error **error);

// Makes an engine from a configuration file.
trommel_status trommel_engine_open(const char *path,
                                   trommel_engine **engine,
                                   trommel_error **error);

// Replaces what the last configuration defined, atomically. After a failure nothing has changed.
// What was added at run time stays, and so do ids and counters. The state file cannot change.
// `options` must have `config_file` or `config_text`, and that may not be blank.
trommel_status trommel_engine_reload(const trommel_engine *engine,
                                     const trommel_engine_options *options,
                                     trommel_error **error);

// Replaces the entries of a configured list with these `count`, atomically. Numbers are given as
// text. No selector is compiled again, and no message waits. After a failure the old entries stay:
// the list must exist, and needs at least one entry. A reload brings back those of its configuration.
trommel_status trommel_engine_replace_list(const trommel_engine *engine,
                                           trommel_text name,
                                           const trommel_text *entries,
                                           size_t count,
                                           trommel_error **error);

// Frees an engine, once no call is using it, and joins its threads. Inside a callback it does
// nothing, since the interrupted call may need the engine.
void trommel_engine_free(trommel_engine *engine);

// The warnings that the configuration in force gave. Free the list with trommel_warnings_free.
trommel_status trommel_engine_warnings(const trommel_engine *engine,
                                       trommel_warnings **warnings,
                                       trommel_error **error);

// A hash of the configuration in force, included files and lists and all. Layout and comments do
// not count. It is the same in every process of one release on one platform.
uint64_t trommel_engine_config_hash(const trommel_engine *engine);

// Fills `counters`, which the caller has initialised with TROMMEL_INIT.
trommel_status trommel_engine_counters(const trommel_engine *engine,
                                       trommel_counters *counters,
                                       trommel_error **error);

// How many errors of all outcomes had this reason.
uint64_t trommel_engine_error_count(const trommel_engine *engine, trommel_reason reason);

// How many messages the replication rule of this name has copied.
uint64_t trommel_engine_rule_hits(const trommel_engine *engine, trommel_text name);

// All counters as a JSON object, with those of each reason, replication rule, priority filter and
// router. Free it with trommel_string_free.
trommel_status trommel_engine_counters_json(const trommel_engine *engine,
                                            char **json,
                                            trommel_error **error);

// Decides where a message goes, on the caller's thread. It does no I/O.
//
// TROMMEL_OK means make the outcome's puts and commit. TROMMEL_REFUSED means back out: there are
// no puts, the error is the first fatal one, and `*outcome` is set and lists every error.
trommel_status trommel_engine_process(const trommel_engine *engine,
                                      const trommel_message *message,
                                      trommel_scratch *scratch,
                                      const trommel_outcome **outcome,
                                      trommel_error **error);

// As trommel_engine_process, with options. `options` may be NULL.
trommel_status trommel_engine_process_with(const trommel_engine *engine,
                                           const trommel_message *message,
                                           const trommel_publish_options *options,
                                           trommel_scratch *scratch,
                                           const trommel_outcome **outcome,
                                           trommel_error **error);

// Processes `count` messages on the engine's evaluation threads, and fills `outcomes` in their
// order. A refused message does not fail the call: see trommel_outcome_status.
trommel_status trommel_engine_process_batch(const trommel_engine *engine,
                                            trommel_message *const *messages,
                                            size_t count,
                                            trommel_scratch *scratch,
                                            const trommel_outcome **outcomes,
                                            trommel_error **error);

// As trommel_engine_process_batch, with the same options for every message. `options` may be NULL.
trommel_status trommel_engine_process_batch_with(const trommel_engine *engine,
                                                 trommel_message *const *messages,
                                                 size_t count,
                                                 const trommel_publish_options *options,
                                                 trommel_scratch *scratch,
                                                 const trommel_outcome **outcomes,
                                                 trommel_error **error);

// Says, for people, why each subscription and rule did or did not apply to a message. The report
// shows message content. Free it with trommel_string_free.
trommel_status trommel_engine_explain(const trommel_engine *engine,
                                      const trommel_message *message,
                                      char **report,
                                      trommel_error **error);

// As trommel_engine_explain, for some of the definitions, and as text or JSON. `name` is that of
// the subscription or the queue, where `focus` asks for one.
trommel_status trommel_engine_explain_with(const trommel_engine *engine,
                                           const trommel_message *message,
                                           trommel_focus focus,
                                           trommel_text name,
                                           trommel_format format,
                                           char **report,
                                           trommel_error **error);

// Compiles the `[[model]]` tables and the parsers of a configuration. `options` may be NULL.
trommel_status trommel_models_new(const trommel_engine_options *options,
                                  trommel_models **models,
                                  trommel_error **error);

// Frees the handle. A selector or a set that was given the models keeps them.
void trommel_models_free(trommel_models *models);

// Starts a group. What follows is in it, until trommel_builder_close.
trommel_status trommel_builder_open(trommel_builder *builder,
                                    trommel_text name,
                                    trommel_error **error);

// Ends the innermost group. Every group must be ended before the callback returns.
trommel_status trommel_builder_close(trommel_builder *builder, trommel_error **error);

// Adds a field from UTF-8 text. Text that does not fit its type makes a bad field.
trommel_status trommel_builder_add_text(trommel_builder *builder,
                                        trommel_text name,
                                        trommel_field_type field_type,
                                        trommel_text text,
                                        trommel_error **error);

// Adds an INTEGER.
trommel_status trommel_builder_add_integer(trommel_builder *builder,
                                           trommel_text name,
                                           int64_t value,
                                           trommel_error **error);

// Adds a FLOAT.
trommel_status trommel_builder_add_double(trommel_builder *builder,
                                          trommel_text name,
                                          double value,
                                          trommel_error **error);

// Adds a BOOLEAN.
trommel_status trommel_builder_add_boolean(trommel_builder *builder,
                                           trommel_text name,
                                           bool value,
                                           trommel_error **error);

// Adds a BLOB.
trommel_status trommel_builder_add_bytes(trommel_builder *builder,
                                         trommel_text name,
                                         const void *bytes,
                                         size_t length,
                                         trommel_error **error);

// Says that the body is broken at the byte `offset`. `cause` is logged, so it should quote no
// content.
trommel_status trommel_builder_fail(trommel_builder *builder,
                                    size_t offset,
                                    trommel_text cause,
                                    trommel_error **error);

// What trommel_engine_process would have returned for this message of a batch.
trommel_status trommel_outcome_status(const trommel_outcome *outcome, trommel_error **error);

// The verdict: 0 to commit, or else the reason of the first fatal error. For NULL, which is what a
// call that never reached a verdict leaves, it is MQRC_UNEXPECTED_ERROR (2195).
trommel_reason trommel_outcome_reason(const trommel_outcome *outcome);

// Whether the message is delivered, discarded on purpose or refused. NULL counts as refused.
trommel_fate trommel_outcome_fate(const trommel_outcome *outcome);

// Fills `discarder`, which the caller has initialised with TROMMEL_INIT.
trommel_status trommel_outcome_discarded_by(const trommel_outcome *outcome,
                                            trommel_discarder *discarder,
                                            trommel_error **error);

// MQRC_NO_SUBS_MATCHED (2550) if that warning was asked for and applies, or else 0.
trommel_reason trommel_outcome_warning(const trommel_outcome *outcome);

// How many errors the message met. With the verdict 0 they were skipped, and are still listed.
size_t trommel_outcome_error_count(const trommel_outcome *outcome);

// A copy of one error, for the caller to free.
trommel_error *trommel_outcome_error(const trommel_outcome *outcome, size_t index);

// How many subscriptions get a copy. They are in the order they subscribed.
size_t trommel_outcome_subscriber_count(const trommel_outcome *outcome);

// One subscriber's id.
uint64_t trommel_outcome_subscriber_id(const trommel_outcome *outcome, size_t index);

// The caller's own 64 bits of one subscriber.
uint64_t trommel_outcome_subscriber_user_data(const trommel_outcome *outcome, size_t index);

// One subscriber's name.
const char *trommel_outcome_subscriber_name(const trommel_outcome *outcome,
                                            size_t index,
                                            size_t *length);

// The outcome as a line of `trommel run`, with its `puts` and without `id`. Free it with
// trommel_string_free.
trommel_status trommel_outcome_json(const trommel_outcome *outcome,
                                    char **json,
                                    trommel_error **error);

// Fills `placement`, which the caller has initialised with TROMMEL_INIT. Where a router or an
// exchange carries the message, its priority queue gets no put.
//
// A best-effort message is not queued. Nor is one without XI attributes, in an engine that has
// neither priority filters nor a `[priority]` table.
trommel_status trommel_outcome_placement(const trommel_outcome *outcome,
                                         trommel_placement *placement,
                                         trommel_error **error);

// How many puts the host must make before it commits: for subscribers, other nodes, the one part
// that carries the message, and replication rules, in that order. That part is a router, or else
// an exchange, or else the priority queue.
size_t trommel_outcome_put_count(const trommel_outcome *outcome);

// Describes one put of `message`, which is the one that was processed and is unchanged. The caller
// has initialised `put` with TROMMEL_INIT, and has set `StrucId` and `Version` in `md`, which gets
// the descriptor to put with. It allocates nothing.
trommel_status trommel_outcome_put(const trommel_outcome *outcome,
                                   size_t index,
                                   const trommel_message *message,
                                   trommel_put *put,
                                   void *md,
                                   trommel_error **error);

// The bytes of one put, for a message with properties, a topic or a domain that were set beside
// its buffer. Those go into a new MQRFH2 before the buffer, and `md` gets the descriptor of the
// result. A subscriber's copy also gets an alias's topic and the subscription's text there, or loses
// its `mqps` folder for PSPROP(NONE). Any other put gives the message's own buffer, with no copy.
//
// Bytes that several puts share are made once. A call that fails leaves `md` alone.
// The bytes last until this is called again for `message`, or that is changed or freed.
trommel_status trommel_outcome_put_bytes(const trommel_outcome *outcome,
                                         size_t index,
                                         trommel_message *message,
                                         void *md,
                                         const void **buffer,
                                         size_t *length,
                                         trommel_error **error);

// 1 if the message is to be retained once its puts are committed, or else 0. Tell that to the node
// that gets a forward of it, which passes it to trommel_message_set_retain.
uint32_t trommel_outcome_retains(const trommel_outcome *outcome);

// Stores a message as its topic's retained publication, if its outcome says so, and otherwise does
// nothing. Call it after the commit. With a state file, a persistent one is on disk when this
// returns. It fails with 2479 only if others have filled the store since it was processed.
// Then deliver trommel_engine_replay_missed.
trommel_status trommel_engine_retain(const trommel_engine *engine,
                                     const trommel_message *message,
                                     const trommel_outcome *outcome,
                                     trommel_error **error);

// Removes the retained publications on the topics that `pattern` matches, as CLEAR TOPICSTR does.
// `*count` gets how many there were. `count` may be NULL.
trommel_status trommel_engine_clear_retained(const trommel_engine *engine,
                                             trommel_text pattern,
                                             size_t *count,
                                             trommel_error **error);

// The retained publications that a new subscription is owed. Call it right after subscribing, and
// free the replay with trommel_replay_free. It is empty on a second call, and after resuming.
//
// If the selector fails on one, as with 2554, so does this, and the subscription is removed again.
trommel_status trommel_engine_replay(const trommel_engine *engine,
                                     uint64_t id,
                                     trommel_replay **replay,
                                     trommel_error **error);

// The retained publications that subscriptions have missed, because they were made between the
// processing of one and its trommel_engine_retain. If other threads subscribe, call it after that.
trommel_status trommel_engine_replay_missed(const trommel_engine *engine,
                                            trommel_replay **replay,
                                            trommel_error **error);

// As MQSUBRQ: the retained publications of a subscription with TROMMEL_SUBSCRIPTION_ON_REQUEST.
// It fails with 2437 if there are none.
trommel_status trommel_engine_request(const trommel_engine *engine,
                                      uint64_t id,
                                      trommel_replay **replay,
                                      trommel_error **error);

// The retained publications that another node is owed for the proxies that it has sent since the
// last call. Each has a forward to that node as its one put, and is to be retained there.
trommel_status trommel_engine_replay_to_node(const trommel_engine *engine,
                                             trommel_text node,
                                             trommel_replay **replay,
                                             trommel_error **error);

// For a replay of which a copy could be neither put nor dead-lettered. It removes the subscription
// if that is new, and always fails: with 2526, the reason to give the subscriber.
trommel_status trommel_engine_abandon(const trommel_engine *engine,
                                      const trommel_replay *replay,
                                      trommel_error **error);

// How many publications it has.
size_t trommel_replay_count(const trommel_replay *replay);

// One publication, which you free, and its outcome, which belongs to the replay. Take the bytes of
// its put from trommel_outcome_put_bytes, which adds the topic and the property MQIsRetained.
trommel_status trommel_replay_get(const trommel_replay *replay,
                                  size_t index,
                                  trommel_message **message,
                                  const trommel_outcome **outcome,
                                  trommel_error **error);

// Frees a replay, with its outcomes.
void trommel_replay_free(trommel_replay *replay);

// Makes a subscription, as DEFINE SUB does. Its id is never 0 and never reused. With a state file,
// a durable one is on disk when this returns. `id` may be NULL.
trommel_status trommel_engine_subscribe(const trommel_engine *engine,
                                        const trommel_subscription *subscription,
                                        uint64_t *id,
                                        trommel_error **error);

// Makes `count` subscriptions far faster than one by one, on the validation threads.
//
// Those that are accepted take effect together, even if others are refused. A refused one has the
// id 0, and the call returns the first refusal, with trommel_error_index. `ids` may be NULL.
trommel_status trommel_engine_subscribe_all(const trommel_engine *engine,
                                            const trommel_subscription *subscriptions,
                                            size_t count,
                                            uint64_t *ids,
                                            trommel_error **error);

// Creates, resumes or alters a subscription as MQSUB does, and holds it open until
// trommel_engine_close. While it is open, opening it again fails with 2429.
//
// `*warning` is 2551 if it has a content filter and no provider is active, or else 0. `warning`
// may be NULL.
trommel_status trommel_engine_sub(const trommel_engine *engine,
                                  const trommel_subscription *subscription,
                                  trommel_sub_mode mode,
                                  uint64_t *id,
                                  trommel_reason *warning,
                                  trommel_error **error);

// Lets go of a subscription, as MQCLOSE does. A durable one goes on matching; any other ends.
trommel_status trommel_engine_close(const trommel_engine *engine,
                                    uint64_t id,
                                    trommel_error **error);

// Removes a subscription, durable or not, or returns TROMMEL_NOT_FOUND. Only a message whose
// processing began before this call returned can still report it.
trommel_status trommel_engine_unsubscribe(const trommel_engine *engine,
                                          uint64_t id,
                                          trommel_error **error);

// Removes the subscriptions that have expired. They stop matching on time by themselves; this
// frees their memory and their proxies.
trommel_status trommel_engine_remove_expired(const trommel_engine *engine, trommel_error **error);

// How many subscriptions the engine holds.
size_t trommel_engine_subscription_count(const trommel_engine *engine);

// Lists the subscriptions. Free the list with trommel_subscriptions_free.
trommel_status trommel_engine_subscriptions(const trommel_engine *engine,
                                            trommel_subscriptions **subscriptions,
                                            trommel_error **error);

// How many subscriptions the list holds.
size_t trommel_subscriptions_count(const trommel_subscriptions *subscriptions);

// Fills `info`, which the caller has initialised with TROMMEL_INIT.
trommel_status trommel_subscriptions_get(const trommel_subscriptions *subscriptions,
                                         size_t index,
                                         trommel_subscription_info *info,
                                         trommel_error **error);

// Frees a list of subscriptions.
void trommel_subscriptions_free(trommel_subscriptions *subscriptions);

// Makes a provider. The name is for the log. Each count is at most 32; with 0 or 1 the caller's
// thread does the work.
trommel_status trommel_provider_new(trommel_text name,
                                    uint32_t evaluation_threads,
                                    uint32_t validation_threads,
                                    trommel_provider **provider,
                                    trommel_error **error);

// Frees the handle. An engine that the provider is attached to keeps it; its threads are joined
// when the last user lets go.
void trommel_provider_free(trommel_provider *provider);

// Makes a provider the engine's active one or, if there is one already, the last standby.
trommel_status trommel_engine_attach(const trommel_engine *engine,
                                     const trommel_provider *provider,
                                     trommel_error **error);

// Takes a provider away. If it was active, the first standby takes over without a gap, and the
// change is logged. Calls under way finish on the provider they began with.
trommel_status trommel_engine_detach(const trommel_engine *engine,
                                     const trommel_provider *provider,
                                     trommel_error **error);

// Whether this is the engine's active provider.
bool trommel_provider_is_active(const trommel_provider *provider, const trommel_engine *engine);

// Adds a topic object, or replaces the one of that name, whose topic string cannot change.
//
// `attributes` is empty, or a JSON object with the other keys of a configuration's `[[topic]]`,
// such as `{"cluster":"EAST","proxy_sub":"force"}`. `*warnings` gets those that the change gives
// rise to, such as AMQ5968; free it with trommel_warnings_free.
trommel_status trommel_engine_define_topic(const trommel_engine *engine,
                                           trommel_text name,
                                           trommel_text topic,
                                           trommel_text attributes,
                                           trommel_warnings **warnings,
                                           trommel_error **error);

// Deletes a topic object. Subscriptions made through it stay, and any new warning is logged.
trommel_status trommel_engine_delete_topic(const trommel_engine *engine,
                                           trommel_text name,
                                           trommel_error **error);

// Carries out the command in a message's `psc` folder.
//
// On TROMMEL_OK and on TROMMEL_REFUSED, `*reply` is the `pscr` answer to put to the command's
// `ReplyToQ`. Read it with trommel_message_md and trommel_message_buffer, and free it.
//
// A Publish command also sets `*outcome`, which is otherwise NULL. Make its puts and put the reply
// in one unit of work, and then call trommel_engine_retain.
//
// On TROMMEL_OK, `*replay` has the retained publications that a RegSub or ReqUpdate gets. Deliver
// them, and free it. `*warning` is the reason of a warning, or 0. `warning` may be NULL.
trommel_status trommel_engine_command(const trommel_engine *engine,
                                      const trommel_message *message,
                                      trommel_scratch *scratch,
                                      trommel_message **reply,
                                      const trommel_outcome **outcome,
                                      trommel_replay **replay,
                                      trommel_reason *warning,
                                      trommel_error **error);

// All the proxies that this node needs now, for trommel_engine_resynchronise on a node that is new
// or was away. Free the list with trommel_proxies_free.
trommel_status trommel_engine_proxies(const trommel_engine *engine,
                                      trommel_proxies **proxies,
                                      trommel_error **error);

// How this node's needs have changed since the last call; on the first call, all of them. Carry
// them, in order, to trommel_engine_receive_proxies on the other nodes. Free the list with
// trommel_proxies_free.
trommel_status trommel_engine_take_proxy_changes(const trommel_engine *engine,
                                                 trommel_proxies **proxies,
                                                 trommel_error **error);

// How many proxies the list holds.
size_t trommel_proxies_count(const trommel_proxies *proxies);

// Fills `proxy`, which the caller has initialised with TROMMEL_INIT. Its texts belong to the list.
trommel_status trommel_proxies_get(const trommel_proxies *proxies,
                                   size_t index,
                                   trommel_proxy *proxy,
                                   trommel_error **error);

// Frees a list of proxies.
void trommel_proxies_free(trommel_proxies *proxies);

// Applies the changes that another node sent: all or none. Repeats, and those meant for another
// neighbour, are ignored. `proxies` may be NULL if `count` is 0.
trommel_status trommel_engine_receive_proxies(const trommel_engine *engine,
                                              trommel_text node,
                                              const trommel_proxy *proxies,
                                              size_t count,
                                              trommel_error **error);

// Makes the proxies held for another node equal to these, in one step. With none, it forgets a
// node that has left. `proxies` may be NULL if `count` is 0.
trommel_status trommel_engine_resynchronise(const trommel_engine *engine,
                                            trommel_text node,
                                            const trommel_proxy *proxies,
                                            size_t count,
                                            trommel_error **error);

// Makes another node this one's parent or child. That node must do the same.
trommel_status trommel_engine_link(const trommel_engine *engine,
                                   trommel_text node,
                                   trommel_error **error);

// Ends a link that trommel_engine_link made, and drops the proxies that came over it.
trommel_status trommel_engine_unlink(const trommel_engine *engine,
                                     trommel_text node,
                                     trommel_error **error);

// Adds a priority filter at the end of the sequence. It stays through a reload.
trommel_status trommel_engine_add_filter(const trommel_engine *engine,
                                         const trommel_filter *filter,
                                         trommel_error **error);

// Replaces the inactive filter of the same name. It keeps its site and position, and stays
// inactive. An active filter is refused with MQRC_OBJECT_IN_USE (2042).
trommel_status trommel_engine_change_filter(const trommel_engine *engine,
                                            const trommel_filter *filter,
                                            trommel_error **error);

// Deletes a filter, active or not.
trommel_status trommel_engine_delete_filter(const trommel_engine *engine,
                                            trommel_text name,
                                            trommel_error **error);

// Lets a filter take part.
trommel_status trommel_engine_activate_filter(const trommel_engine *engine,
                                              trommel_text name,
                                              trommel_error **error);

// Keeps a filter in its position, but passes it over.
trommel_status trommel_engine_deactivate_filter(const trommel_engine *engine,
                                                trommel_text name,
                                                trommel_error **error);

// Moves a filter. Position 1 is the first after the built-in filter EO_MSG_SIZE_LIMIT.
trommel_status trommel_engine_move_filter(const trommel_engine *engine,
                                          trommel_text name,
                                          size_t position,
                                          trommel_error **error);

// Sets the size of the built-in filter, above which inbound EO requests go to XBTL. 0 turns it off.
trommel_status trommel_engine_set_large_message_kb(const trommel_engine *engine,
                                                   uint32_t kb,
                                                   trommel_error **error);

// Undoes every change to filters and IDs since the configuration was loaded.
trommel_status trommel_engine_reset_filters(const trommel_engine *engine, trommel_error **error);

// Defines a sender or receiver ID, or changes one that no active filter uses. The first of the
// `count` addresses is the ID, and the others are its alternative identifiers. In each, an absent
// text or "*" matches anything.
trommel_status trommel_engine_define_id(const trommel_engine *engine,
                                        trommel_text name,
                                        const trommel_address *addresses,
                                        size_t count,
                                        trommel_error **error);

// Deletes an ID that no filter uses.
trommel_status trommel_engine_delete_id(const trommel_engine *engine,
                                        trommel_text name,
                                        trommel_error **error);

// Displays the filters in sequence: a JSON array of objects with the keys of
// `[[priority.filter]]`. Free it with trommel_string_free.
trommel_status trommel_engine_filters(const trommel_engine *engine,
                                      char **json,
                                      trommel_error **error);

// Tests a simulated message: which filter wins, and why each earlier one does not. Unless it is 0,
// `payload_bytes` stands in for the size of its payload. Free the report with trommel_string_free.
trommel_status trommel_engine_test_filters(const trommel_engine *engine,
                                           const trommel_message *message,
                                           uint64_t payload_bytes,
                                           trommel_format format,
                                           char **report,
                                           trommel_error **error);

// Adds a token of the caller's to the end of a priority queue, such as a trommel_placement's.
// The queues are in memory and are not durable.
//
// If there is no room it waits for `timeout_ms`, or for ever if that is negative, and then refuses
// with MQRC_Q_FULL. Closed queues refuse with MQRC_Q_MGR_STOPPING. The order of an EOIO context is
// the order of these calls.
trommel_status trommel_engine_enqueue(const trommel_engine *engine,
                                      trommel_text queue,
                                      uint64_t token,
                                      int32_t timeout_ms,
                                      trommel_error **error);

// Fills `status`, which the caller has initialised with TROMMEL_INIT, for one queue.
trommel_status trommel_engine_queue_status(const trommel_engine *engine,
                                           trommel_text queue,
                                           trommel_queue_status *status,
                                           trommel_error **error);

// Lists the queues that hold messages of one EOIO context. If `eoio_context` is absent, it lists
// each prefix that has had a message and then each EOIO queue that has one now.
trommel_status trommel_engine_list_queues(const trommel_engine *engine,
                                          trommel_text eoio_context,
                                          trommel_queue_list **list,
                                          trommel_error **error);

// How many queues a list has.
size_t trommel_queue_list_count(const trommel_queue_list *list);

// Fills `status`, which the caller has initialised with TROMMEL_INIT, for one queue of a list.
trommel_status trommel_queue_list_get(const trommel_queue_list *list,
                                      size_t index,
                                      trommel_queue_status *status,
                                      trommel_error **error);

// Frees a list.
void trommel_queue_list_free(trommel_queue_list *list);

// Gives the token of a queue's oldest failed message, or returns TROMMEL_NO_MESSAGE.
trommel_status trommel_engine_find_failed(const trommel_engine *engine,
                                          trommel_text queue,
                                          uint64_t *token,
                                          trommel_error **error);

// As trommel_engine_find_failed, and cancels that message, so that its context goes on.
trommel_status trommel_engine_cancel_failed(const trommel_engine *engine,
                                            trommel_text queue,
                                            uint64_t *token,
                                            trommel_error **error);

// Lets the failed messages of a queue be taken again. `retried` may be NULL. It gets their number.
trommel_status trommel_engine_retry_failed(const trommel_engine *engine,
                                           trommel_text queue,
                                           size_t *retried,
                                           trommel_error **error);

// Refuses further messages, for good. Workers go on with those accepted, and get TROMMEL_CLOSED
// when there is none for them. Freeing the engine does this too.
void trommel_engine_close_queues(const trommel_engine *engine);

// Closes the queues, lets no more messages be taken, waits up to `timeout_ms` for those in flight,
// and hands back all that is unfinished. Free the list with trommel_leftovers_free.
trommel_status trommel_engine_shut_down_queues(const trommel_engine *engine,
                                               int32_t timeout_ms,
                                               trommel_leftovers **leftovers,
                                               trommel_error **error);

// How many messages were waiting or had failed. Those of each context are in order.
size_t trommel_leftovers_count(const trommel_leftovers *leftovers);

// The token of one of them.
uint64_t trommel_leftovers_token(const trommel_leftovers *leftovers, size_t index);

// The queue of one of them. The text belongs to the list.
const char *trommel_leftovers_queue(const trommel_leftovers *leftovers, size_t index);

// How many messages were still in flight, or behind one that was. If any, shut down again later.
size_t trommel_leftovers_outstanding(const trommel_leftovers *leftovers);

// Frees a list.
void trommel_leftovers_free(trommel_leftovers *leftovers);

// Makes a worker. It starts no thread.
trommel_status trommel_worker_new(const trommel_engine *engine,
                                  trommel_worker **worker,
                                  trommel_error **error);

// Takes the message whose turn it is, and gives its token. It waits for `timeout_ms`, or for ever
// if that is negative, and then returns TROMMEL_NO_MESSAGE. TROMMEL_CLOSED means that the worker
// should end. One that still holds a message gets TROMMEL_IN_USE.
trommel_status trommel_worker_take(trommel_worker *worker,
                                   int32_t timeout_ms,
                                   uint64_t *token,
                                   trommel_error **error);

// The queue of the message that a worker holds. The text lasts until it is finished.
const char *trommel_worker_queue(const trommel_worker *worker);

// How often the message that a worker holds has been taken, this time included.
uint32_t trommel_worker_attempt(const trommel_worker *worker);

// Lets go of the message that a worker holds. Without one it returns TROMMEL_NO_MESSAGE.
trommel_status trommel_worker_finish(trommel_worker *worker,
                                     trommel_ending ending,
                                     trommel_error **error);

// Frees a worker. A message that it still holds has failed, as with TROMMEL_FAIL.
void trommel_worker_free(trommel_worker *worker);

// Declares an exchange. `alternate`, unless absent, takes what none of its bindings match.
// Declaring it again just as it is changes nothing.
trommel_status trommel_engine_declare_exchange(const trommel_engine *engine,
                                               trommel_text name,
                                               trommel_exchange_type exchange_type,
                                               trommel_text alternate,
                                               trommel_error **error);

// Deletes an exchange, with the bindings from it and to it.
trommel_status trommel_engine_delete_exchange(const trommel_engine *engine,
                                              trommel_text name,
                                              trommel_error **error);

// Makes a binding. Making it again changes nothing.
trommel_status trommel_engine_bind(const trommel_engine *engine,
                                   const trommel_binding *binding,
                                   trommel_error **error);

// Removes the binding that agrees with this one in every field. As in RabbitMQ, it succeeds even
// if there is none.
trommel_status trommel_engine_unbind(const trommel_engine *engine,
                                     const trommel_binding *binding,
                                     trommel_error **error);

// Sends each message of the queue `source`, which may have `*` and `?`, along the first of `count`
// routes that matches. The others go to `otherwise` or, if that is absent, are refused.
//
// A destination is a queue, "priority:" for the message's priority queue, or "discard:". With one
// route and "discard:" for the rest, this is a message filter.
trommel_status trommel_engine_add_router(const trommel_engine *engine,
                                         trommel_text source,
                                         const trommel_route *routes,
                                         size_t count,
                                         trommel_text otherwise,
                                         trommel_error **error);

// Removes the router or message filter of this source.
trommel_status trommel_engine_remove_router(const trommel_engine *engine,
                                            trommel_text source,
                                            trommel_error **error);

// Sends the whole process's log, down to `level`, to a callback. Without one nothing is logged.
// Once this returns, the previous callback is not running and will not run again.
//
// `callback` and `context` may be NULL. Inside a callback this returns TROMMEL_IN_USE.
trommel_status trommel_log_set_callback(trommel_log_level level,
                                        trommel_log_callback callback,
                                        void *context,
                                        trommel_error **error);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

// Initialises a struct that starts with `size`:
// `trommel_settings settings = TROMMEL_INIT(trommel_settings);`
#ifdef __cplusplus
#define TROMMEL_INIT(type) ([] { type value = type(); value.size = sizeof value; return value; }())
#else
#define TROMMEL_INIT(type) { .size = sizeof(type) }
#endif

// The `length` bytes at `data`, which need no terminator.
static inline trommel_text trommel_strn(const char *data, size_t length)
{
    trommel_text text;
    text.data = data;
    text.length = length;
    return text;
}

// A NUL-terminated string, or an absent text for NULL.
static inline trommel_text trommel_str(const char *string)
{
    return trommel_strn(string, string ? strlen(string) : 0);
}

#endif /* TROMMEL_H */
