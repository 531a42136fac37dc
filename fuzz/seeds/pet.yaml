$schema: http://json-schema.org/draft-07/schema#
properties:
  name: &text {type: string, examples: [Rex]}
  nick: {<<: *text, minLength: 1}
  toys:
    items: [*text, {$ref: '#'}]
    additionalItems: false
dependencies: {nick: [name]}
