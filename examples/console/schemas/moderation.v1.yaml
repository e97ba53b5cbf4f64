description: Screens a post before it is published
max_error: 0.05
questions:
  verdict:
    type: choice
    instructions: What kind of post is this?
    options:
      fine: It may be published
      spam: It advertises something
      abuse: It attacks someone
