module.exports = { plain: require("plain"), kind: require("dual").kind, same: require("plain") === require("plain/index.js") };
