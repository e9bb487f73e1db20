/* A state file is a header, an image of the database and a log of the commits since, all in checksummed frames; see
 * docs/saved-state.md. An image is written beside the file and renamed over it. A commit is appended.
 *
 * The header says how far the file is sealed. Up to there every frame must be whole; past it lies at most what a crash
 * interrupted, so a torn write is told from damage. */
#ifndef NJ_STATE_DISK_H
#define NJ_STATE_DISK_H

#include "state/bytes.h"

enum { NJ_STATE_FORMAT = 1, NJ_HEADER_BYTES = 64, NJ_FRAME_HEADER_BYTES = 24 };

typedef enum nj_purpose { NJ_FOR_DATABASE = 1, NJ_FOR_RUNS } nj_purpose;

/* These numbers are in files. */
typedef enum nj_frame_kind {
    NJ_FRAME_CONTENTS = 1,
    NJ_FRAME_NOTES,
    NJ_FRAME_SYMBOLS,
    NJ_FRAME_RECORDS,
    NJ_FRAME_ORDINALS,
    NJ_FRAME_TABLE,
    NJ_FRAME_ROWS,
    NJ_FRAME_COMMIT,
    /* From here on they are a cache, which only an engine of the same layout reads. */
    NJ_FRAME_INDEX = 64,
    NJ_FRAME_CHUNK,
    NJ_FRAME_RANKS,
    NJ_FRAME_SHEET
} nj_frame_kind;

typedef struct nj_header {
    nj_purpose purpose;
    unsigned word_bits;
    uint64_t salt; /* in every checksum, so that no frame of an earlier image passes */
    uint64_t image_end, sealed_end;
} nj_header;

/* Closed when zeroed. */
typedef struct nj_disk {
    nj_text name, path, folder, spare_path; /* as the user gave it, and with links resolved */
    bool is_open;
    int descriptor;
    int read_only_reason; /* 0, or an errno */
    bool is_created;
    bool is_parents;  /* since a fork */
    bool is_in_doubt; /* a write failed and could not be undone */
    nj_header header; /* zeroed while the file is empty */
    uint64_t size;    /* of the file */
    uint64_t log_end; /* 0 until the log is adopted */
} nj_disk;

/* Opens and locks the file, creating it empty if it is absent. Close it whether or not this succeeds. */
NJ_MUST_USE nj_status nj_disk_open(nj_ctx *cx, const char *path, nj_disk *disk);

/* Seals the log, and removes a file that was created and never written. */
void nj_disk_close(nj_ctx *cx, nj_disk *disk);

/* Leaves the file, and its lock, to the parent. Writes fail from then on. */
void nj_disk_after_fork(nj_disk *disk);

bool nj_disk_is_at(const nj_disk *disk, const char *path);

/* Refuses a file that is not a saved state, or was made for another purpose. */
NJ_MUST_USE nj_status nj_disk_read_header(nj_ctx *cx, nj_disk *disk, nj_purpose purpose);

/* Reports damage, for a reason that follows a colon. */
nj_status nj_disk_damaged(nj_ctx *cx, const nj_disk *disk, const char *format, ...) NJ_PRINTF(3);

typedef struct nj_frame {
    uint64_t kind, start, length, checksum;
} nj_frame;

static inline uint64_t nj_frame_end(const nj_frame *frame)
{
    return frame->start + NJ_FRAME_HEADER_BYTES + frame->length;
}

/* Reads the header of a frame that must end by `end`. Like the next, it gives NJ_INVALID only for damage. */
NJ_MUST_USE nj_status nj_frame_find(nj_ctx *cx, const nj_disk *disk, uint64_t start, uint64_t end, nj_frame *out);

/* Read and check its bytes, on any worker. The second replaces those of `out`. */
NJ_MUST_USE nj_status nj_frame_read(nj_ctx *cx, const nj_disk *disk, const nj_frame *frame, void *out);
NJ_MUST_USE nj_status nj_frame_load(nj_ctx *cx, const nj_disk *disk, const nj_frame *frame, nj_text *out);

/* For a frame whose checksum holds: makes damage of a decoder's failure or of NJ_INVALID, and passes on the rest. */
nj_status nj_frame_verdict(nj_ctx *cx, const nj_disk *disk, const nj_frame *frame, const nj_decoder *in, nj_status rc);

/* Once the log has been read: cuts off a torn commit, and makes sure that the whole ones are on the disk. */
NJ_MUST_USE nj_status nj_disk_adopt_log(nj_ctx *cx, nj_disk *disk, uint64_t log_end);

/* Returns once the commit is on the disk. After a failure the file is as it was. */
NJ_MUST_USE nj_status nj_disk_append(nj_ctx *cx, nj_disk *disk, const nj_text *commit);

typedef struct nj_image_writer {
    nj_disk *disk;
    nj_header header;
    int descriptor;
    nj_encoder frame, pending;
    uint64_t written_bytes;
} nj_image_writer;

/* End it whether or not this succeeds. */
NJ_MUST_USE nj_status nj_image_begin(nj_ctx *cx, nj_disk *disk, nj_purpose purpose, unsigned word_bits,
                                     nj_image_writer *writer);

/* Both add a frame; the second makes it of `writer->frame`, if that has any bytes, and empties it. */
NJ_MUST_USE nj_status nj_image_add(nj_image_writer *writer, nj_frame_kind kind, const void *bytes, size_t length);
NJ_MUST_USE nj_status nj_image_emit(nj_image_writer *writer, nj_frame_kind kind);

/* The same, if the frame has grown to the size at which frames are cut. */
NJ_MUST_USE nj_status nj_image_emit_if_full(nj_image_writer *writer, nj_frame_kind kind);

/* If `rc` is NJ_OK the image replaces the file, and is on the disk on return. Returns the first failure. */
NJ_MUST_USE nj_status nj_image_end(nj_image_writer *writer, nj_status rc);

#endif
