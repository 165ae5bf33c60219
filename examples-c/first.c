/* Does this message match this selector?  cc first.c $(pkg-config --cflags --libs trommel) */
#include <stdio.h>
#include <trommel.h>

int main(void)
{
    const char *filter = "region = 'EU' AND Body.Payment.Amount > 1000";
    const char *body = "<Payment><Amount Ccy='EUR'>1250.50</Amount></Payment>";
    trommel_selector *selector = NULL;
    trommel_message *message = NULL;
    trommel_scratch *scratch = NULL;
    trommel_error *error = NULL;
    trommel_truth truth;

    int failed = trommel_selector_compile(trommel_str(filter), NULL, &selector, &error)
        || trommel_scratch_new(&scratch, &error)
        || trommel_message_new(&message, &error)
        || trommel_message_set_string(message, trommel_str("region"), trommel_str("EU"), &error)
        || trommel_message_set_body(message, body, strlen(body), &error)
        || trommel_selector_evaluate(selector, message, scratch, &truth, &error);
    if (failed)
        fprintf(stderr, "%s\n", trommel_error_rendered(error));
    else
        printf("%s: %s\n", filter, truth == TROMMEL_TRUE ? "match" : "no match");

    trommel_error_free(error);
    trommel_scratch_free(scratch);
    trommel_message_free(message);
    trommel_selector_free(selector);
    return failed;
}
