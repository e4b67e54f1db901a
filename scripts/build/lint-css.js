// usage: node lint-css.js FILE...
// Fails on bad syntax, an unknown property, or a value that its property does not take.
'use strict';
const css = require('css-tree');
const fs = require('fs');

const {lexer} = css.fork({properties: {rx: '<length>'}}); // from SVG 2

for (const path of process.argv.slice(2)) {
  const report = (line, message) => {
    console.error(`${path}:${line}: ${message}`);
    process.exitCode = 1;
  };
  const sheet = css.parse(fs.readFileSync(path, 'utf8'),
    {positions: true, onParseError: error => report(error.line, error.message)});
  css.walk(sheet, {visit: 'Declaration', enter(node) {
    const {error} = lexer.matchDeclaration(node);
    if (error) report(node.loc.start.line, error.message);
  }});
}
