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
