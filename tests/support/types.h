/* For the tests of types and their values. */
#ifndef TESTS_SUPPORT_TYPES_H
#define TESTS_SUPPORT_TYPES_H

#include "rig.h"

#include <stdlib.h>
#include <string.h>

#define TYPED_TABLE "tests/tables/typed.yaml"

/* `bound` is as `bounds: N`, or 0. */
static inline struct tct_type *type_in(const char *path, const char *name, int64_t bound)
{
    struct tct_table *table = NULL;
    struct tct_type *type;
    struct tct_error error;
    ck_assert_msg(!path || tct_table_read(path, &table, &error) == TCT_OK, "%s", error.message);
    const struct tct_bound_config any = {"*", bound};
    ck_assert_msg(tct_type_resolve(table, name, &any, bound > 0, &type, &error) == TCT_OK, "%s", error.message);
    tct_table_free(table);
    return type;
}

static inline void assert_table_refused(const char *path, const char *message)
{
    struct tct_error error;
    assert_status(tct_table_read(path, &(struct tct_table *){NULL}, &error), TCT_BAD_TABLE);
    assert_has(error.message, message);
}

/* For free(). */
static inline char *table_text(const struct tct_table *table, enum tct_format format)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    assert_ok(tct_table_print(table, format, out, NULL));
    fclose(out);
    return text;
}

#endif
