exports.shipping = function (cents) {
  return cents > 5000 ? 0 : 500;
};

exports.discount = function (cents, percent) {
  return cents - Math.floor((cents * percent) / 100);
};
