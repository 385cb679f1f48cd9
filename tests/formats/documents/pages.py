"""Pages in the dialects of Markdown. What a reader of the page sees is between ⟦ and ⟧, and all else must stay."""

import re

PAGES = {
    "docusaurus.mdx": """\
---
title: ⟦Set up the printer⟧
sidebar_label: "⟦Printers: a start⟧"
slug: set up
tags: [printer, paper]
---
import Tabs from '@theme/Tabs';
import {
  Card,

  Deck,
} from '@site/cards';

export const Badge = ({children}) => (
  <span style={{color: 'red'}}>

    new {children}
  </span>
);

{/* a note for writers,

who don't want it shown */}

<Tabs groupId="system" values={[{label: 'One', value: 'one'}]}>
    <TabItem value="desk" label="⟦At your desk⟧"
      default>
        ⟦Plug the⟧ <Badge tip={a > b} title="⟦It is new⟧">⟦cable⟧</Badge> ⟦into⟧ {props.port}.
        ```sh
        print a page
        ```
        - ⟦Wait for the⟧ <Light /> ⟦sign⟧.
    </TabItem>
</Tabs>

<details>
<summary>⟦More about⟧ `paper size`</summary>
⟦Thick⟧ **⟦paper⟧** ⟦jams⟧.
</details>

:::warning[⟦Hot parts⟧]{.wide}
⟦Let it cool⟧ :fire: ⟦first⟧.
:::

:::tip ⟦Save some ink⟧
⟦Print drafts⟧.
:::

<CodeBlock language="js" title="Not shown as prose">
  print all
</CodeBlock>

````mdx-code-block
<Card title="⟦Buy paper⟧" />
````

## ⟦Trays⟧ {/* #trays */}
""",
    "mkdocs.md": """\
[TOC]

!!! note inline "⟦Mind the gap⟧"
    ⟦Stand back⟧.


    ???+ question "⟦Why so⟧?"

        ⟦Trains are fast⟧.

            code in a box

=== "pip"
    ⟦Press⟧ ++ctrl+alt+delete++ ⟦to see⟧ ==⟦marked words⟧== ⟦and⟧ H~2~O ⟦or⟧ x^max^.

/// details | ⟦Opening hours⟧
    type: warning

⟦Ask at⟧ [⟦the desk⟧][station.desk]{ .button } ⟦or read⟧ \\(a_b + cost\\).
{ .annotate }
///

::: station.desk
    options:
      show source: true

--8<-- "shared notes.md"

<figure markdown="span">
  ![⟦A train⟧](train.png){ width="300" title="⟦The night train⟧" }
  <figcaption>⟦At the platform⟧</figcaption>
</figure>

⟦Ticket⟧
:   ⟦A piece of card⟧.[^card]

    ⟦Keep it dry⟧.

  [^card]:
    ⟦Or of paper⟧.

| ⟦Sign⟧ | ⟦Meaning⟧ |
|---|---|
| `this | that` | ⟦either one⟧ :material-check:{ .green } |

\\[
  speed = distance / time
\\]

⟦See⟧ [⟦the map⟧][map] ⟦or⟧ [![⟦a plan⟧](a.png '⟦Our plan⟧')](plan.md "⟦Open the plan⟧").
[map]: https://example.org/map "⟦All the lines⟧"
*[ETA]: Estimated time of arrival
""",
    "myst.md": """\
(bread-label)=
% a comment for bakers

````{admonition} ⟦Before you bake⟧
:class: tip

⟦Read⟧ {ref}`⟦the flour guide⟧ <flour-guide>` ⟦and call⟧ {py:func}`bake.knead` ⟦on⟧ CO{sub}`2`.

```{code-block} python
:caption: ⟦A first loaf⟧

bake a loaf
```
````

:::{figure} round loaf.png
---
name: round loaf
alt: "⟦A round loaf⟧"
---
⟦Fresh from the oven⟧.
:::

```{toctree}
⟦All recipes⟧ <recipes/index>
sour dough
```

```{unknown-thing} some argument
some body
```

::::{glossary}
sour dough
  ⟦Flour and water⟧.

  :::{note}
  ⟦It lives⟧.
  :::

crust
  ⟦The outside⟧.
::::

:::{math}
water + flour
:::

\\begin{gather*}
\\begin{matrix} salt \\end{matrix}

rise = yeast
\\end{gather*}

$$ time = heat $$ (baking)

:oven: ⟦Any hot place⟧
+++
{.lead}
⟦Enjoy⟧ [⟦warm slices⟧]{.tasty}.
""",
    "hugo.md": """\
+++
title = '⟦Planting beans⟧'
url = "planting beans"
[params]
summary = "⟦When and where⟧"
+++
⟦See⟧ [⟦the calendar⟧]({{< ref "garden calendar.md" >}}#may) ⟦for⟧ {{< param "zone" >}} ⟦gardens⟧.

{{< figure src="bean row.png"
    caption="⟦A row of beans⟧" >}}

{{% details "⟦About the soil⟧" %}}
⟦Dig it well⟧.
{{% /details %}}

{{< code-toggle file="hugo" >}}
depth = three

width = four
{{< /code-toggle >}}

⟦Water⟧ {{< mark >}}⟦every day⟧{{< /mark >}} ⟦with⟧ {{< katex >}}two cans{{< /katex >}}.
<!--more-->

> [!TIP] ⟦Use poles⟧
> ⟦Beans climb⟧.
""",
    "jekyll.md": """\
---
layout: wide page
parent: ⟦Our boats⟧
description: "⟦How to row⟧"
---
* ⟦Contents⟧
{:toc}

{: .warning }
⟦Wear⟧ [⟦a vest⟧]({{ "/life vest" | relative_url }}){:target="_blank"} ⟦on⟧ {{ site.lake | upcase }}.

{% include note.html content="⟦Oars float⟧" type="short note" %}

| ⟦Boat⟧ | ⟦Seats⟧ |
|--|--|
{% for boat in site.boats %}
| {{ boat.name | default: "no name" }} | ⟦up to four⟧ |
{% endfor %}

{% comment %}
not for readers
{% endcomment %}

{% if page.windy %}
⟦Stay ashore⟧.
{% endif %}

⟦Type⟧ {% raw %}`{{ boat name }}`{% endraw %} ⟦there⟧.
""",
    "quarto.qmd": """\
---
title: "⟦Counting birds⟧"
format:
  html:
    theme: dark blue
---
::: {.callout-note title="⟦Start early⟧"}
⟦As⟧ @fig-birds ⟦shows⟧ [@lack1954, p. 3], ⟦owls hide⟧.^[⟦Most of them⟧]
:::

```{python}
#| label: fig-birds
count the birds
```

: ⟦Birds by day⟧ {#tbl-birds}
""",
}


def source(page):
    return re.sub("[⟦⟧]", "", page)


def in_capitals(page):
    return re.sub("⟦(.*?)⟧", lambda found: found[1].upper(), page)
