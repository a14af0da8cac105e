/* Lifetimes. A runtime or a peer shares one Link with everything that was opened from it, so those objects can be
 * destroyed in any order. The link also holds whatever the C library has pointers to, for as long as it may use them.
 * A tick only ever reads the link's state. */
#ifndef TACTUS_LIFETIME_HPP
#define TACTUS_LIFETIME_HPP

#include <atomic>
#include <cstdio>
#include <list>
#include <mutex>
#include <tactus/status.hpp>
#include <utility>

namespace tactus::detail
{

/* The objects that the C library has been given. None is destroyed under the lock, since its destructor may come back
 * here, and no C function is called under it, since a hook may. */
class Contexts
{
  public:
    /* Holds `object`, and calls `bind` with an error to fill. If that fails, this lets the object go and throws.
     *
     * With a `role`, such as a task's name, success frees the role's earlier object, and TCT_STUCK leaves that one in
     * place. Without a role, the object stays until it is removed, also after TCT_STUCK. */
    template <typename Bind> void hand_over(const std::shared_ptr<void> &object, const std::string &role, Bind bind)
    {
        const uint64_t began = add(object, role);
        tactus::call([&](tct_error *error) {
            const tct_status status = bind(error);
            if (status == TCT_OK)
                replace_earlier(object.get(), role, began);
            else if (status != TCT_STUCK || !role.empty())
                remove(object.get());
            return status;
        });
    }

    /* Returns the object that has that role now, or null. */
    std::shared_ptr<void> find(const std::string &role)
    {
        const std::lock_guard<std::mutex> guard(lock_);
        const Entry *newest = nullptr;
        for (const Entry &entry : entries_)
            if (entry.role == role && entry.bound_at != UINT64_MAX && (!newest || entry.bound_at > newest->bound_at))
                newest = &entry;
        return newest ? newest->object : nullptr;
    }

    void remove(const void *object) noexcept
    {
        take_if([&](const Entry &entry) { return entry.object.get() == object; });
    }

    /* Destroys the newest first. */
    void clear() noexcept
    {
        for (auto all = take_if([](const Entry &) { return true; }); !all.empty();)
            all.pop_back();
    }

  private:
    struct Entry {
        std::shared_ptr<void> object;
        std::string role;
        uint64_t bound_at; /* on `clock_`; UINT64_MAX until its bind has returned */
    };

    uint64_t add(const std::shared_ptr<void> &object, const std::string &role)
    {
        const std::lock_guard<std::mutex> guard(lock_);
        entries_.push_back({object, role, UINT64_MAX});
        return ++clock_;
    }

    /* Two binds that overlap may have reached the library in either order. So this frees only what was bound before
     * this bind began, and leaves the rest for the next. */
    void replace_earlier(const void *object, const std::string &role, uint64_t began) noexcept
    {
        take_if([&](Entry &entry) {
            if (entry.object.get() == object)
                entry.bound_at = ++clock_;
            return !role.empty() && entry.role == role && entry.bound_at < began;
        });
    }

    template <typename Predicate> std::list<Entry> take_if(Predicate is_wanted) noexcept
    {
        std::list<Entry> taken;
        const std::lock_guard<std::mutex> guard(lock_);
        for (auto next = entries_.begin(); next != entries_.end();)
            if (const auto entry = next++; is_wanted(*entry))
                taken.splice(taken.end(), entries_, entry);
        return taken;
    }

    std::mutex lock_;
    std::list<Entry> entries_;
    uint64_t clock_ = 0;
};

enum class State {
    closed,
    open,
    stuck, /* the close has given up, and the program's code may still be running */
};

struct Link {
    State state() const noexcept
    {
        return current.load(std::memory_order_relaxed);
    }

    /* For a runtime that has closed, and so no longer uses anything of the program's. */
    void end() noexcept
    {
        current = State::closed;
        runtime = nullptr;
        contexts.clear();
    }

    std::atomic<State> current{State::closed};
    bool is_borrowed = false;       /* a plugin's host owns the runtime */
    tct_runtime *runtime = nullptr; /* or a peer's link */
    Contexts contexts;
    std::atomic<uint64_t> runs{0}, listeners{0}; /* how many there have been: see Scope */
    std::shared_ptr<void> owner;                 /* these two are for keep_forever */
    Link *kept_earlier = nullptr;
};

/* `owner` is the link, or holds it. The list keeps them reachable, so that leak checkers do not report them. */
inline void keep_forever(const std::shared_ptr<Link> &link, std::shared_ptr<void> owner) noexcept
{
    static std::atomic<Link *> newest;
    link->owner = std::move(owner);
    link->kept_earlier = newest.exchange(link.get());
}

/* A pointer that is good until the link's owner closes. After that it is null, which the C functions refuse. */
template <typename Raw, tct_status (*close_raw)(Raw *)> class Handle
{
  public:
    Handle() noexcept = default;
    Handle(Handle &&other) noexcept : raw_(std::exchange(other.raw_, nullptr)), link_(std::move(other.link_))
    {
    }
    Handle &operator=(Handle &&other) noexcept
    {
        Handle earlier(std::move(other));
        std::swap(raw_, earlier.raw_);
        std::swap(link_, earlier.link_);
        return *this;
    }
    ~Handle()
    {
        if (raw_ && link_->state() == State::open)
            close_raw(raw_);
    }

    /* Returns the C handle, or null if this is empty or closed. */
    Raw *get() const noexcept
    {
        return raw_ && link_->state() != State::closed ? raw_ : nullptr;
    }
    explicit operator bool() const noexcept
    {
        return get() != nullptr;
    }

    /* Closes it ahead of the destructor. blocking */
    void close()
    {
        check(close_raw(get()), "cannot close");
        raw_ = nullptr;
    }

  protected:
    explicit Handle(std::shared_ptr<Link> link) noexcept : link_(std::move(link))
    {
    }

    Raw *raw_ = nullptr; /* NOLINT(misc-non-private-member-variables-in-classes) */

  private:
    std::shared_ptr<Link> link_;
};

/* Keeps the runtime from calling the program's code after a scope has ended. It is made after the variables that this
 * code uses, so it is destroyed before them. It does nothing once a newer one of its sort has been made. */
template <std::atomic<uint64_t> Link::*count, tct_status (*end)(tct_runtime *, tct_error *)> class Scope
{
  public:
    Scope() noexcept = default;
    explicit Scope(std::shared_ptr<Link> link) noexcept : link_(std::move(link)), number_(++(*link_.*count))
    {
    }
    Scope(Scope &&other) noexcept = default;
    Scope &operator=(Scope &&other) noexcept
    {
        Scope earlier(std::move(other));
        std::swap(link_, earlier.link_);
        std::swap(number_, earlier.number_);
        return *this;
    }

    /* Code that is stuck may come back to those variables, so then the process ends, as for a std::thread that has not
     * been joined. */
    ~Scope()
    {
        if (!link_ || number_ != *link_.*count)
            return;
        tct_error error{TCT_STUCK, 0, "a task or a callback has not returned"};
        if (link_->state() == State::stuck ||
            (link_->state() == State::open && end(link_->runtime, &error) == TCT_STUCK)) {
            std::fprintf(stderr, "tactus: %s. It may still use variables that are being destroyed.\n", error.message);
            std::abort();
        }
    }

    /* Leaves the ending to the runtime's close. That is safe if the code uses only what it owns, or what outlasts the
     * runtime. */
    void release() noexcept
    {
        link_.reset();
    }

  protected:
    std::shared_ptr<Link> link_; /* NOLINT(misc-non-private-member-variables-in-classes) */

  private:
    uint64_t number_ = 0;
};

} // namespace tactus::detail

#endif
