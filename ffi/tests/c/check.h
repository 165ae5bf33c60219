/* What the tests in C share. Each prints "ok", or says what failed and exits with 1. */
#ifndef CHECK_H
#define CHECK_H

#define _POSIX_C_SOURCE 200809L

#include <stdio.h>
#include <stdlib.h>
#include <trommel.h>

#define S(literal) trommel_str(literal)
#define COUNT(array) (sizeof(array) / sizeof *(array))
#define DATA "examples-c/data/"

#define CHECK(condition) check(condition, #condition, "", __FILE__, __LINE__)
#define CONTAINS(text, part) check_contains(text, part, __FILE__, __LINE__)
#define EQUAL(text, expected) check_equal(text, expected, __FILE__, __LINE__)
/* The call, whose last argument is &error, must succeed. */
#define OK(call) check_status(call, TROMMEL_OK, 0, "", #call, __FILE__, __LINE__)
/* The call must give this status and reason (any, if 0), and an error text that contains `part`. */
#define FAILS(call, status, reason, part) \
    check_status(call, status, reason, part, #call, __FILE__, __LINE__)

static _Thread_local trommel_error *error;

static inline void check(bool holds, const char *what, const char *detail, const char *file, int line)
{
    if (!holds) {
        fprintf(stderr, "%s:%d: failed: %s\n%s\n", file, line, what, detail);
        exit(1);
    }
}

static inline void check_equal(const char *text, const char *expected, const char *file, int line)
{
    check(!strcmp(text, expected), expected, text, file, line);
}

static inline void check_contains(const char *text, const char *part, const char *file, int line)
{
    check(strstr(text, part) != NULL, part, text, file, line);
}

static inline void check_status(trommel_status status, trommel_status expected, trommel_reason reason,
                                const char *part, const char *call, const char *file, int line)
{
    char detail[2000];
    snprintf(detail, sizeof detail, "status %d, reason %d: %s", (int)status,
             (int)trommel_error_reason(error), trommel_error_text(error));
    check(status == expected && trommel_error_status(error) == status, call, detail, file, line);
    check(!reason || trommel_error_reason(error) == reason, call, detail, file, line);
    check(strstr(trommel_error_text(error), part) != NULL, call, detail, file, line);
    trommel_error_free(error);
    error = NULL;
}

static inline trommel_message *new_message(const char *envelope)
{
    trommel_message *message;
    OK(trommel_message_new(&message, &error));
    OK(trommel_message_set_envelope(message, S(envelope), &error));
    return message;
}

static inline trommel_scratch *new_scratch(void)
{
    trommel_scratch *scratch;
    OK(trommel_scratch_new(&scratch, &error));
    return scratch;
}

static inline trommel_truth evaluate(const char *text, const trommel_message *message)
{
    trommel_selector *selector;
    trommel_scratch *scratch = new_scratch();
    trommel_truth truth;
    OK(trommel_selector_compile(S(text), NULL, &selector, &error));
    trommel_selector_evaluate(selector, message, scratch, &truth, NULL);
    trommel_selector_free(selector);
    trommel_scratch_free(scratch);
    return truth;
}

static inline trommel_engine *new_engine(const char *config)
{
    trommel_engine_options options = TROMMEL_INIT(trommel_engine_options);
    trommel_engine *engine;
    options.config_text = S(config);
    OK(trommel_engine_new(&options, &engine, &error));
    return engine;
}

static inline trommel_subscription subscription_to(const char *name, const char *topic, const char *selector)
{
    trommel_subscription wanted = TROMMEL_INIT(trommel_subscription);
    wanted.name = S(name);
    wanted.topic = S(topic);
    wanted.selector = S(selector);
    return wanted;
}

static inline uint64_t subscribe(const trommel_engine *engine, const char *name, const char *topic,
                                 const char *selector)
{
    trommel_subscription wanted = subscription_to(name, topic, selector);
    uint64_t id;
    OK(trommel_engine_subscribe(engine, &wanted, &id, &error));
    return id;
}

/* The subscribers' names, each followed by a blank, or the verdict. Valid until the next call. */
static inline const char *names_in(const trommel_outcome *outcome)
{
    static _Thread_local char names[200];
    names[0] = 0;
    if (trommel_outcome_reason(outcome))
        sprintf(names, "%d", (int)trommel_outcome_reason(outcome));
    for (size_t i = 0; i < trommel_outcome_subscriber_count(outcome); i++)
        strcat(strcat(names, trommel_outcome_subscriber_name(outcome, i, NULL)), " ");
    return names;
}

/* names_in the outcome of an envelope. */
static inline const char *publish(const trommel_engine *engine, const char *envelope)
{
    trommel_message *message = new_message(envelope);
    trommel_scratch *scratch = new_scratch();
    const trommel_outcome *outcome;
    trommel_engine_process(engine, message, scratch, &outcome, NULL);
    const char *names = names_in(outcome);
    trommel_message_free(message);
    trommel_scratch_free(scratch);
    return names;
}

/* A path in the test's temporary folder, valid until the next call. */
static inline const char *temporary(const char *name)
{
    static char path[4096];
    snprintf(path, sizeof path, "%s/%s", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp", name);
    return path;
}

static inline const char *write_file(const char *name, const char *text)
{
    FILE *file = fopen(temporary(name), "w");
    CHECK(file && fputs(text, file) >= 0 && fclose(file) == 0);
    return temporary(name);
}

/* Writes an MQRFH2 with one folder, followed by something of this format. Returns its length. */
static inline size_t put_rfh2(char *at, const char *folder, const char *format)
{
    int32_t padded = (int32_t)(strlen(folder) + 3) / 4 * 4;
    trommel_mqmd native;
    trommel_mqmd_init(&native);
    int32_t before[] = {2, 40 + padded, native.Encoding, 1208}, after[] = {0, 1208, padded};
    memset(at, ' ', 40 + (size_t)padded);
    memcpy(at, "RFH ", 4);
    memcpy(at + 4, before, sizeof before);
    memcpy(at + 20, format, strlen(format));
    memcpy(at + 28, after, sizeof after);
    memcpy(at + 40, folder, strlen(folder));
    return 40 + (size_t)padded;
}

#endif
