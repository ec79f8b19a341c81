"""Works out the signals of what completes a cart, and searches by their weighted sum."""

from libc.math cimport INFINITY, log1pf, sqrtf
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t
from libc.string cimport memset

from .heap cimport replace_worst, sort_heap
from .primitives cimport Scratch, add_scaled, padded


cdef extern from "simd/blend.h" nogil:
    void set_log1p(float scale, Py_ssize_t size, float* values)
    float value_reached_by(
        const float* values, Py_ssize_t count, Py_ssize_t wanted, Py_ssize_t folds, float* maxima)


# The personal signals, which hybrid/orders/signals.py names in this order.
cdef enum:
    TOGETHER, IN_SMALL_ORDERS, LATELY, STRONGEST, BROADLY, COSINE, SHARP_COSINE, LINKS, DEPENDENT
    HAD, TIMES_HAD, HAD_LATELY, BOUGHT_LATELY, JUST_HAD, STAPLE, HAD_WITH_CART, PERSONAL
    IN_CART = -1  # in place of a slot
    REMEMBERED = 1000  # of a user's latest items


cdef class _Sums:
    """A slot for each item that one cart or its user's past says something of."""

    cdef const int64_t[::1] starts, of_carts, of_pasts
    cdef const int32_t[::1] companions, in_carts, rows, in_pasts
    cdef const uint16_t[:, ::1] shares
    cdef const float[:, ::1] totals, of_items, counts
    cdef const float[::1] scales, ages
    cdef Scratch scratch
    cdef int32_t* slots  # of each item, from 1
    cdef int32_t* items  # in each slot
    cdef float* sums  # [PERSONAL, room]
    cdef float[8] context
    cdef Py_ssize_t size, room, used

    def __cinit__(self, table, carts):
        self.starts, self.companions, self.shares = table.companions
        self.totals, self.of_items, self.scales = table.totals, table.of_items, table.scales
        self.of_carts, self.in_carts, _ = carts.items
        self.of_pasts, self.in_pasts, self.counts = carts.pasts
        self.rows, self.ages = carts.rows, carts.ages
        cdef Py_ssize_t cart, e, size, most = 0
        for cart in range(self.rows.shape[0]):
            size = self.of_pasts[self.rows[cart] + 1] - self.of_pasts[self.rows[cart]]
            for e in range(self.of_carts[cart], self.of_carts[cart + 1]):
                size += self.starts[self.in_carts[e] + 1] - self.starts[self.in_carts[e]]
            most = max(most, size)
        # An odd number of vectors, so that the rows don't share a set of the cache.
        self.room = padded(min(most, self.totals.shape[0]) + 1) | 16
        self.slots = <int32_t*>self.scratch.take(self.totals.shape[0], 4)
        self.items = <int32_t*>self.scratch.take(self.room, 4)
        self.sums = <float*>self.scratch.take((PERSONAL + 2) * self.room, 4)

    cdef inline float* sums_of(self, int32_t item) noexcept nogil:
        if not self.slots[item]:
            self.items[self.size] = item
            self.size += 1
            self.slots[item] = self.size
        return self.sums + self.slots[item] - 1

    cdef void gather(self, Py_ssize_t cart) noexcept nogil:
        """Sets the signals of every slot, and the context."""
        cdef Py_ssize_t first = self.of_carts[cart], last = self.of_carts[cart + 1], e, k
        cdef float popularity = 0
        for e in range(first, last):
            self.slots[self.in_carts[e]] = IN_CART
            popularity += self.of_items[self.in_carts[e], 0] / (last - first)
        for e in range(first, last):
            self.add_companions(self.in_carts[e], 1.0 / (last - first))
        self.context[0], self.context[1] = log1pf(last - first), popularity
        self.add_past(self.rows[cart], last - first)
        for k in range(self.used):
            set_log1p(self.scales[k], padded(self.size), self.sums + k * self.room)

    cdef void add_companions(self, int32_t item, float weight) noexcept nogil:
        cdef float orders = self.totals[item, 0], small, together, cosine
        cdef float[3] trust
        cdef Py_ssize_t room = self.room, e, k
        cdef float* sums
        cdef int32_t other
        for k in range(3):  # in the shares of an item with few orders
            trust[k] = self.totals[item, k] / (self.totals[item, k] + 3) / 65535
        for e in range(self.starts[item], self.starts[item + 1]):
            other = self.companions[e]
            if self.slots[other] == IN_CART:
                continue
            sums, small = self.sums_of(other), self.shares[e, 1] * trust[1]
            together = self.shares[e, 0] * orders / 65535
            cosine = together / sqrtf((orders + 3) * (self.totals[other, 0] + 3))
            sums[TOGETHER * room] += weight * self.shares[e, 0] * trust[0]
            sums[IN_SMALL_ORDERS * room] += weight * small
            sums[LATELY * room] += weight * self.shares[e, 2] * trust[2]
            sums[STRONGEST * room] = max(sums[STRONGEST * room], small)
            sums[BROADLY * room] += weight * sqrtf(small)
            sums[COSINE * room] += weight * cosine
            sums[SHARP_COSINE * room] += cosine * cosine
            sums[LINKS * room] += weight
            sums[DEPENDENT * room] = max(
                sums[DEPENDENT * room], together / (self.totals[other, 0] + 3))

    cdef void add_past(self, Py_ssize_t row, Py_ssize_t cart_size) noexcept nogil:
        cdef Py_ssize_t first = self.of_pasts[row], room = self.room, e, end = first
        cdef Py_ssize_t last = min(self.of_pasts[row + 1], first + REMEMBERED)
        cdef float most = 0, familiar = 0, of_moment = 0, each = 1.0 / max(cart_size, 1)
        cdef float* sums
        for e in range(first, last):
            most = max(most, self.counts[e, 0])
            familiar += self.slots[self.in_pasts[e]] == IN_CART
        for e in range(first, last):
            if e == end:  # the share of the cart that was last had at this very moment
                of_moment = 0
                while end < last and self.ages[end] == self.ages[e]:
                    of_moment += each * (self.slots[self.in_pasts[end]] == IN_CART)
                    end += 1
            if self.slots[self.in_pasts[e]] == IN_CART:
                continue
            sums = self.sums_of(self.in_pasts[e])
            sums[HAD * room], sums[TIMES_HAD * room] = 1, self.counts[e, 0]
            sums[HAD_LATELY * room] = self.counts[e, 1]
            sums[BOUGHT_LATELY * room] = self.counts[e, 2]
            sums[JUST_HAD * room] = 1 / (1 + 20 * self.ages[e])
            sums[STAPLE * room] = self.counts[e, 0] / (most + 1)
            sums[HAD_WITH_CART * room] = of_moment
        self.used = PERSONAL if last > first else HAD
        self.context[2], self.context[3] = log1pf(last - first), log1pf(most)
        self.context[4] = each * familiar
        self.context[5] = log1pf(20 * self.ages[first]) if last > first else 0

    cdef void clear(self, Py_ssize_t cart) noexcept nogil:
        cdef Py_ssize_t k
        for k in range(self.of_carts[cart], self.of_carts[cart + 1]):
            self.slots[self.in_carts[k]] = 0
        for k in range(self.size):
            self.slots[self.items[k]] = 0
        for k in range(self.used):
            memset(self.sums + k * self.room, 0, 4 * padded(self.size))
        self.size = 0


def search(table, carts, const float[::1] weights, const float[::1] biases,
           const int32_t[::1] by_bias, const uint8_t[::1] is_allowed, int32_t[:, ::1] ids,
           float[:, ::1] scores):
    """Finds each cart's best items but for its own. The lower id wins a tie.

    Args:
        table: In, CartItems.
        carts: In, Carts.
        weights: In, float32 [personal signals or more].
        biases: In, float32 [items]: the weighted sum of each item's other signals.
        by_bias: In, int32 [items]: the greatest first, and of equals the lower id.
        is_allowed: In, uint8 [items]; or None for all.
        ids: Out, int32 [carts, wanted], best first; -1 where the items ran out.
        scores: Out, float32 [carts, wanted]; minus infinity there.
    """
    cdef _Sums sums = _Sums(table, carts)
    cdef Py_ssize_t wanted = ids.shape[1], cart, k
    cdef float* totals = sums.sums + PERSONAL * sums.room
    cdef bint is_open = is_allowed is None
    cdef int32_t* best
    cdef float* worst
    cdef int32_t item
    cdef float score, least
    with nogil:
        for cart in range(ids.shape[0]):
            sums.gather(cart)
            memset(totals, 0, 4 * padded(sums.size))
            for k in range(sums.used):
                add_scaled[float](weights[k], sums.sums + k * sums.room, totals, padded(sums.size),
                                  totals)
            best, worst = &ids[cart, 0], &scores[cart, 0]
            for k in range(wanted):
                best[k], worst[k] = -1, -INFINITY
            for k in range(sums.size):
                item = sums.items[k]
                totals[k] = totals[k] + biases[item] if is_open or is_allowed[item] else -INFINITY
            for k in range(sums.size, padded(sums.size)):
                totals[k] = -INFINITY
            # Which spares the heap the items that would only pass through it.
            least = max(-3e38, value_reached_by(
                totals, padded(sums.size), wanted, padded(sums.size), totals + sums.room))
            for k in range(sums.size):
                item, score = sums.items[k], totals[k]
                if score >= least and (score > worst[0] or score == worst[0] and item < best[0]):
                    replace_worst(worst, best, wanted, score, item)
            for k in range(by_bias.shape[0]):
                item = by_bias[k]
                if biases[item] < worst[0] or biases[item] == worst[0] and item > best[0]:
                    break
                if not sums.slots[item] and (is_open or is_allowed[item]):
                    replace_worst(worst, best, wanted, biases[item], item)
            sort_heap(worst, best, wanted)
            sums.clear(cart)


def signals(table, carts, const int32_t[:, ::1] ids, float[:, :, ::1] values,
            float[:, ::1] contexts):
    """Works out the signals of a row of items for each cart, and the cart's context.

    Args:
        table: In, CartItems.
        carts: In, Carts.
        ids: In, int32 [carts, listed]; -1 is passed over.
        values: Out, float32 [carts, listed, signals or more], zeros at first.
        contexts: Out, float32 [carts, 6].
    """
    cdef _Sums sums = _Sums(table, carts)
    cdef Py_ssize_t cart, place, k, slot
    with nogil:
        for cart in range(ids.shape[0]):
            sums.gather(cart)
            for k in range(contexts.shape[1]):
                contexts[cart, k] = sums.context[k]
            for place in range(ids.shape[1]):
                if ids[cart, place] < 0:
                    continue
                slot = sums.slots[ids[cart, place]] - 1
                for k in range(sums.used if slot >= 0 else 0):
                    values[cart, place, k] = sums.sums[k * sums.room + slot]
                for k in range(sums.of_items.shape[1]):
                    values[cart, place, PERSONAL + k] = sums.of_items[ids[cart, place], k]
            sums.clear(cart)
