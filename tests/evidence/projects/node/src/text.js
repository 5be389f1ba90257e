exports.slug = function (title) {
  return title.toLowerCase().replaceAll(" ", "-");
};
