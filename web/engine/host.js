// What C calls in JavaScript, as an Emscripten library.
mergeInto(LibraryManager.library, {
  web_send: function (kind, json, length) {
    Module["receive"](UTF8ToString(kind), HEAPU8.subarray(json, json + length));
  },

  // Patterns match bytes. Those above ASCII become private characters, which are in no class such as \s.
  $patterns: {
    chosen: null,
    decode: function (start, length) {
      let text = "";
      for (let at = start; at < start + length; at++)
        text += String.fromCharCode(HEAPU8[at] < 0x80 ? HEAPU8[at] : 0xe000 + HEAPU8[at]);
      return text;
    },
  },

  nj_host_choose_pattern__deps: ["$patterns"],
  nj_host_choose_pattern: function (text, length, reason, reasonBytes) {
    const source = patterns
      .decode(text, length)
      .replace(/\\(?:(?:x|u00)([89a-fA-F][0-9a-fA-F])|[^])/g, (escape, byte) => (byte ? "\\ue0" + byte : escape));
    try {
      // Alone first, so that its brackets cannot pair with the ones around it.
      patterns.chosen = new RegExp("^(?:" + new RegExp(source).source + ")$");
      return true;
    } catch (error) {
      stringToUTF8(error.message.split(": ").pop(), reason, reasonBytes);
      return false;
    }
  },

  nj_host_matches__deps: ["$patterns"],
  nj_host_matches: function (text, length) {
    return patterns.chosen.test(patterns.decode(text, length));
  },
});
