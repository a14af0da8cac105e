/* How a table's keys are described, as data. The reader, the validator and the printer walk such descriptions, and know
 * no section themselves. */
#ifndef TABLE_SCHEMA_H
#define TABLE_SCHEMA_H

#include "table/quantity.h"

#include <tactus/table.h>

enum {
    TABLE_VERSION = 1
};

enum key_type {
    KEY_VERSION,  /* has no field */
    KEY_NAME,     /* const char * */
    KEY_CPUS,     /* const char *, a list such as "0,2-3" */
    KEY_NUMBER,   /* int64_t */
    KEY_OPTIONAL, /* struct tct_optional */
    KEY_CHOICE,   /* an enum */
    KEY_FLAG,     /* bool */
    KEY_SECTION,  /* a struct */
    KEY_LIST,     /* a pointer to structs, and a size_t */
    KEY_NAMES,    /* a pointer to names, and a size_t */
    KEY_PATHS,    /* the same, of paths; the reader resolves them against the table's directory */
    KEY_PATH,     /* const char *, one such path */
    KEY_TEXT,     /* const char *, which its section checks */
    KEY_YAML,     /* const char *: any YAML value, as one line of text */
};

/* A value's first word is the one printed; later ones are other spellings. The list ends with a NULL text. */
struct word {
    const char *text;
    int64_t value;
};

/* Returns the word that `typed` is, or NULL. `words` may be NULL. */
const struct word *word_find(const struct word *words, const char *typed);

struct complaint;
struct section;

struct key {
    const char *name;
    enum key_type type;
    size_t offset;
    enum quantity quantity;
    int64_t min, max; /* of a number, or of a list's length */
    int64_t zero;     /* what a written 0 stands for, where the field's own 0 means something else */
    const struct word *words;
    const struct section *section;
    size_t count_offset;    /* of a list's length, or of an optional section's switch */
    bool is_optional;       /* a section that counts only if it is there, and so takes a flag's words too */
    bool has_auto;          /* its switch is an enum, in which 1 is on, and 0 stands for a section that is not there */
    bool one_for_all;       /* a single value goes to each key of a section, or to a list's item named ANY_NAME */
    bool names_items;       /* a list of names that are those of the table's items */
    bool by_name;           /* a list that is written as a mapping from each item's name to the rest of it */
    const char *instead_of; /* a key that excludes this one; a variant that gives either drops its base's other */
};

#define ANY_NAME "*"

struct section {
    const char *noun;  /* "cycle" */
    const char *place; /* "under a cycle" */
    size_t size;
    const struct key *keys;
    size_t key_count;

    /* Each of the rest is optional. A check returns TCT_OK or TCT_BAD_TABLE, and sees only values that are in range. */
    void (*fill_defaults)(void *object);                                       /* not those of the lists inside */
    enum tct_status (*check)(const void *object, struct complaint *complaint); /* the rules between its own keys */
    enum tct_status (*check_in_table)(const struct tct_table *table, const void *object, struct complaint *complaint);
    bool is_executor; /* its name is unique among all of those */
    bool is_pair;     /* it has a name and one more key, whose value is written alone: `name: value` */
};

enum {
    SECTION_MAX_KEYS = 32
};

/* Returns `copy`, which has room for the section's struct. */
void *section_with_defaults(const struct section *section, const void *object, void *copy);

const struct key *section_find(const struct section *section, const char *name);

/* Returns the key that excludes this one, or NULL. */
const struct key *section_find_rival(const struct section *section, const struct key *key);

/* Whether a key begins "x-". Tactus passes over those. */
static inline bool is_users_key(const char *name)
{
    return word_fold(name[0]) == 'x' && name[1] == '-';
}

/* Why `name` is no key of the section: it belongs elsewhere, is near one, or is none of these. `others` ends with NULL,
 * and has the keys that are allowed there beside the section's own. Returns true if it belongs elsewhere. */
bool section_explain_unknown(const struct section *root, const struct section *section, const char *const *others,
                             const char *name, char *text, size_t size);

/* Finds the word that a mistyped one is nearest to. Begin with only `typed` set; `found` stays NULL if none is near. */
struct nearest {
    const char *typed;
    const char *found;
    int64_t distance;
};

void nearest_consider(struct nearest *nearest, const char *word);

/* For numbers, optionals, choices and flags. Getting returns false for a field that is left to its default. */
bool key_get(const struct key *key, const void *object, int64_t *value);
void key_set(const struct key *key, void *object, int64_t value);

/* Makes a field of any type as it is when its key is left out. */
void key_clear(const struct key *key, void *object);

/* The switch of an optional section, as a key. */
static inline struct key key_switch(const struct key *key)
{
    return (struct key){key->name, key->has_auto ? KEY_CHOICE : KEY_FLAG, key->count_offset, .words = key->words};
}

/* The word for a value, or NULL. */
const char *key_word(const struct key *key, int64_t value);

/* Returns TCT_OK or TCT_INVALID. */
enum tct_status key_check_range(const struct key *key, int64_t value, struct tct_error *error);

static inline const void *key_field(const struct key *key, const void *object)
{
    return (const char *)object + key->offset;
}

struct list {
    const char *items;
    size_t count;
};

/* Every struct in a list has its name as its first field. */
static inline const char *config_name(const void *config)
{
    return *(const char *const *)config;
}

/* Of a KEY_NAMES or KEY_PATHS. */
static inline const char *list_name(struct list list, size_t index)
{
    return config_name(list.items + index * sizeof(char *));
}

struct list key_get_list(const struct key *key, const void *object);
void key_set_list(const struct key *key, void *object, struct list list);

static inline bool optional_is_set(struct tct_optional optional)
{
    return optional.given || optional.value != 0;
}

#endif
