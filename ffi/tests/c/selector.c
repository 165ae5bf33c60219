/* One selector: IBM's example filters, errors, options, explanations and warnings. */
#include "check.h"

static trommel_selector *compile(const char *text, const trommel_compile_options *options)
{
    trommel_selector *selector;
    OK(trommel_selector_compile(S(text), options, &selector, &error));
    return selector;
}

static void filters_on_a_chain_of_headers(void)
{
    static const char first[] = "Root.MQRFH2.mcd.Msd='XML'";
    static const char any[] = "FOR ANY Root.MQRFH2[] AS I (I.mcd.Msd='XML')";
    static const char name[] = "SUBSTRING(Root.XMLNSC.Name.FirstName FROM 1 FOR 1) = 'J' and usr.flag = 'yes'";
    trommel_message *message = new_message("{}");
    trommel_mqmd md;
    char buffer[500];
    trommel_mqmd_init(&md);
    memcpy(md.Format, "MQHRF2  ", 8);
    size_t second = put_rfh2(buffer, "<usr><flag>yes</flag></usr>", "MQHRF2");
    size_t body = second + put_rfh2(buffer + second, "<mcd><Msd>XML</Msd></mcd>", "MQSTR");
    size_t end = body + (size_t)sprintf(buffer + body, "<Name><FirstName>Jo</FirstName></Name>");

    OK(trommel_message_set_mq(message, &md, buffer, end, &error));
    CHECK(evaluate(first, message) == TROMMEL_UNKNOWN);
    CHECK(evaluate(any, message) == TROMMEL_TRUE);
    CHECK(evaluate(name, message) == TROMMEL_TRUE);
    OK(trommel_message_set_mq(message, &md, buffer + second, end - second, &error));
    CHECK(evaluate(first, message) == TROMMEL_TRUE);

    for (size_t cut = 1; cut < end; cut++) {
        char *exact = memcpy(malloc(cut), buffer, cut);
        OK(trommel_message_set_mq(message, &md, exact, cut, &error));
        CHECK(evaluate(name, message) == (cut == body ? TROMMEL_UNKNOWN : TROMMEL_FAILED));
        CHECK(evaluate(any, message) == (cut < body ? TROMMEL_FAILED : TROMMEL_TRUE));
        free(exact);
    }
    trommel_message_free(message);
}

static void a_syntax_error_has_a_place_and_a_hint(void)
{
    trommel_selector *selector;
    CHECK(trommel_selector_compile(S("a = 1 AND\nb == 2"), NULL, &selector, &error) == TROMMEL_SELECTOR_ERROR);
    CHECK(selector == NULL && trommel_error_reason(error) == TROMMEL_RC_SELECTOR_SYNTAX_ERROR);
    CHECK(trommel_error_line(error) == 2 && trommel_error_column(error) == 3);
    CHECK(trommel_error_offset(error) == 12 && trommel_error_length(error) == 2);
    CONTAINS(trommel_error_hint(error), "=");
    CONTAINS(trommel_error_rendered(error), "^^");
    trommel_error_free(error);
}

static void failures_say_why_and_leave_the_scratch_usable(void)
{
    trommel_selector *selector = compile("Body.a > 5", NULL);
    trommel_scratch *scratch = new_scratch();
    trommel_message *messages[] = {
        new_message("{\"body\":\"<a>9</\"}"), new_message("{\"body\":\"<a>12,5</a>\"}"),
        new_message("{\"body\":\"<a>9</a>\"}"), new_message("{\"body\":\"<a>1</a>\"}"), new_message("{}")};
    trommel_truth truths[COUNT(messages)];
    const trommel_truth expected[] = {TROMMEL_FAILED, TROMMEL_FAILED, TROMMEL_TRUE, TROMMEL_FALSE, TROMMEL_UNKNOWN};
    CHECK(trommel_selector_dialect(selector) == TROMMEL_DIALECT_ESQL && trommel_selector_reads_body(selector));
    FAILS(trommel_selector_evaluate(selector, messages[0], scratch, truths, &error), TROMMEL_CONTENT_ERROR, 2554, "");
    FAILS(trommel_selector_evaluate(selector, messages[1], scratch, truths, &error), TROMMEL_EVAL_ERROR, 2551, "");
    for (uint32_t threads = 0; threads <= 3; threads++) {
        memset(truths, 0xff, sizeof truths);
        OK(trommel_selector_evaluate_batch(selector, messages, COUNT(messages), threads, scratch, truths, &error));
        CHECK(!memcmp(truths, expected, sizeof truths));
    }
    FAILS(trommel_selector_evaluate_batch(selector, messages, 1, 33, scratch, truths, &error),
          TROMMEL_INVALID_ARGUMENT, 0, "32");
    OK(trommel_selector_evaluate_batch(selector, NULL, 0, 1, scratch, NULL, &error));
    for (size_t i = 0; i < COUNT(messages); i++)
        trommel_message_free(messages[i]);
    trommel_scratch_free(scratch);
    trommel_selector_free(selector);
}

static trommel_truth answer(const char *text, const trommel_compile_options *options,
                            const trommel_settings *settings, const char *envelope)
{
    trommel_selector *selector = compile(text, options);
    trommel_message *message = new_message(envelope);
    trommel_scratch *scratch = new_scratch();
    trommel_truth truth;
    OK(trommel_selector_configure(selector, settings, &error));
    trommel_selector_evaluate(selector, message, scratch, &truth, NULL);
    trommel_selector_free(selector);
    trommel_message_free(message);
    trommel_scratch_free(scratch);
    return truth;
}

static void compile_options(void)
{
    static const char envelope[] = "{\"body\":\"<a xmlns='urn:x'>5</a>\"}";
    trommel_namespace prefixes[] = {{S("x"), S("urn:x")}};
    trommel_compile_options options = TROMMEL_INIT(trommel_compile_options);
    trommel_selector *selector;
    CHECK(answer("Body.a = 5", &options, NULL, envelope) == TROMMEL_UNKNOWN);
    options.namespaces = prefixes;
    options.namespace_count = 1;
    CHECK(answer("Body.x:a = 5", &options, NULL, envelope) == TROMMEL_TRUE);
    options.flags = TROMMEL_COMPILE_ANY_NAMESPACE;
    CHECK(answer("Body.a = 5", &options, NULL, envelope) == TROMMEL_TRUE);

    options.selector_bytes = 4;
    FAILS(trommel_selector_compile(S("a = 1"), &options, &selector, &error), TROMMEL_SELECTOR_ERROR, 2519, "");
    options.selector_bytes = 0;
    options.selector_nesting = 2;
    FAILS(trommel_selector_compile(S("((((a))))"), &options, &selector, &error), TROMMEL_SELECTOR_ERROR, 2459, "nest");
    options.dialect = TROMMEL_DIALECT_SQL92;
    FAILS(trommel_selector_compile(S("a[1] = 1"), &options, &selector, &error), TROMMEL_SELECTOR_ERROR, 2459, "");
    options.dialect = 3;
    FAILS(trommel_selector_compile(S("a"), &options, &selector, &error), TROMMEL_INVALID_ARGUMENT, 0, "`dialect`");
    options.flags = 2;
    FAILS(trommel_selector_compile(S("a"), &options, &selector, &error), TROMMEL_INVALID_ARGUMENT, 0, "`flags`");
}

static void settings(void)
{
    static const char nested[] = "{\"body\":\"{\\\"a\\\":{\\\"b\\\":{\\\"c\\\":1}}}\"}";
    trommel_settings settings = TROMMEL_INIT(trommel_settings);
    trommel_set *set;
    settings.default_domain = TROMMEL_DOMAIN_AUTO;
    CHECK(answer("Root.JSON.Data.a.b.c = 1", NULL, &settings, nested) == TROMMEL_TRUE);
    settings.depth = 2;
    CHECK(answer("Root.JSON.Data.a.b.c = 1", NULL, &settings, nested) == TROMMEL_FAILED);
    settings.fixed_time = 86400000000;
    CHECK(answer("CURRENT_DATE = DATE '1970-01-02'", NULL, &settings, "{}") == TROMMEL_TRUE);
    settings.fixed_time = UINT64_MAX;
    CHECK(answer("CURRENT_DATE = DATE '1970-01-02'", NULL, &settings, "{}") != TROMMEL_TRUE);
    settings.time_zone = S("Nowhere/Town");
    FAILS(trommel_set_new(&settings, &set, &error), TROMMEL_INVALID_ARGUMENT, 0, "Nowhere/Town");
}

/* A program built against a later header has a longer struct. */
static void a_longer_struct_works_until_it_uses_a_new_field(void)
{
    struct { trommel_compile_options known; uint64_t later; } longer = {{.size = sizeof longer}, 0};
    trommel_selector *selector;
    trommel_selector_free(compile("a", &longer.known));
    longer.later = 1;
    FAILS(trommel_selector_compile(S("a"), &longer.known, &selector, &error), TROMMEL_INVALID_ARGUMENT, 0, "too old");
}

static void explanations_and_warnings(void)
{
    trommel_selector *selector = compile("Body.Order.Qtty > 3 AND order-type = 'x'", NULL);
    trommel_message *message = new_message("{\"body\":\"<Order><Qty>5</Qty></Order>\"}");
    trommel_warnings *alone, *with_sample;
    char *text, *json;
    OK(trommel_selector_explain(selector, message, TROMMEL_FORMAT_TEXT, &text, &error));
    OK(trommel_selector_explain(selector, message, TROMMEL_FORMAT_JSON, &json, &error));
    OK(trommel_selector_check(selector, NULL, &alone, &error));
    OK(trommel_selector_check(selector, message, &with_sample, &error));
    trommel_selector_free(selector);
    trommel_message_free(message);

    CONTAINS(text, "Qty");
    CHECK(json[0] == '{' && strstr(json, "Qty"));
    const trommel_error *warning = trommel_warnings_get(alone, 0);
    EQUAL(trommel_error_code(warning), "hyphenated-name");
    CHECK(trommel_error_status(warning) == TROMMEL_OK && trommel_error_offset(warning) == 24);
    CHECK(trommel_warnings_get(alone, trommel_warnings_count(alone)) == NULL);
    CHECK(trommel_warnings_count(with_sample) > trommel_warnings_count(alone));
    trommel_string_free(text);
    trommel_string_free(json);
    trommel_warnings_free(alone);
    trommel_warnings_free(with_sample);
}

int main(void)
{
    filters_on_a_chain_of_headers();
    a_syntax_error_has_a_place_and_a_hint();
    failures_say_why_and_leave_the_scratch_usable();
    compile_options();
    settings();
    a_longer_struct_works_until_it_uses_a_new_field();
    explanations_and_warnings();
    puts("ok");
}
