/* Traps for the C++ library, under the names of the Itanium ABI. */
#include "guard/traps/trap.h"

/* libstdc++'s operators call malloc and free, but those of jemalloc, tcmalloc and the sanitizers do not. An alignment
 * is passed as a size_t, and std::nothrow as a pointer. */
#define NEW(name, parameters, arguments) \
    TRAP_AS("operator new", true, TRAP_ALLOCATES, void *, name, parameters, arguments)
#define DELETE(name, parameters, arguments) \
    TRAP_AS("operator delete", memory != NULL, TRAP_FREES, void, name, parameters, arguments)

/* `a` is for the forms with [], and `w` and `l` for those without. */
#define OPERATORS(new, delete)                                                                      \
    NEW(_Zn##new##m, (size_t size), (size))                                                         \
    NEW(_Zn##new##mRKSt9nothrow_t, (size_t size, const void *tag), (size, tag))                     \
    NEW(_Zn##new##mSt11align_val_t, (size_t size, size_t alignment), (size, alignment))             \
    NEW(_Zn##new##mSt11align_val_tRKSt9nothrow_t, (size_t size, size_t alignment, const void *tag), \
        (size, alignment, tag))                                                                     \
    DELETE(_Zd##delete##Pv, (void *memory), (memory))                                               \
    DELETE(_Zd##delete##Pvm, (void *memory, size_t size), (memory, size))                           \
    DELETE(_Zd##delete##PvSt11align_val_t, (void *memory, size_t alignment), (memory, alignment))   \
    DELETE(_Zd##delete##PvmSt11align_val_t, (void *memory, size_t size, size_t alignment), (memory, size, alignment))

OPERATORS(w, l)
OPERATORS(a, a)

extern const char std_cout[] __asm__("_ZSt4cout");
extern const char std_cerr[] __asm__("_ZSt4cerr");
extern const char std_clog[] __asm__("_ZSt4clog");
extern const char std_cin[] __asm__("_ZSt3cin");
extern const char streambuf_type[] __asm__("_ZTISt15basic_streambufIcSt11char_traitsIcEE");
extern const char filebuf_type[] __asm__("_ZTISt13basic_filebufIcSt11char_traitsIcEE");
const void *ios_rdbuf(const void *ios) __asm__("_ZNKSt9basic_iosIcSt11char_traitsIcEE5rdbufEv");
void *cast_dynamically(const void *object, const void *from, const void *to, ptrdiff_t hint) __asm__("__dynamic_cast");

/* Entries of a vtable, before the one that an object points at. */
enum {
    VTABLE_TYPE = -1, /* 0 in code that is built with -fno-rtti */
    VTABLE_VIRTUAL_BASE = -3,
};

static const ptrdiff_t *vtable_of(const void *object)
{
    return *(const ptrdiff_t *const *)object;
}

/* As dynamic_cast<std::filebuf *>(stream.rdbuf()) != nullptr. */
static bool has_file(const void *stream)
{
    const void *buffer = ios_rdbuf((const char *)stream + vtable_of(stream)[VTABLE_VIRTUAL_BASE]);
    return buffer && vtable_of(buffer)[VTABLE_TYPE] && cast_dynamically(buffer, streambuf_type, filebuf_type, -1);
}

static const char *name_of_stream(const void *stream)
{
    if (stream == std_cout)
        return "std::cout";
    if (stream == std_cerr)
        return "std::cerr";
    if (stream == std_clog)
        return "std::clog";
    if (stream == std_cin)
        return "std::cin";
    return has_file(stream) ? "a file stream" : NULL;
}

/* Every input or output begins by constructing the stream's sentry. A stream with a buffer of its own calls nothing
 * else until that is full or empty, which a short test might never see. */
/* clang-format off */
TRAP_AS(name_of_stream(stream), name_of_stream(stream) != NULL, TRAP_BLOCKS, void, _ZNSo6sentryC1ERSo,
        (void *sentry, void *stream), (sentry, stream))
TRAP_AS(name_of_stream(stream), name_of_stream(stream) != NULL, TRAP_BLOCKS, void, _ZNSi6sentryC1ERSib,
        (void *sentry, void *stream, bool keeps_blanks), (sentry, stream, keeps_blanks))
/* clang-format on */
