# A sentence for each record (`_`) and each of its keys. Those under `*` serve every record.
"*":
  description: Free text for people.
  vendor: Who made it.
  model: The maker's name for it.
  serial: Its serial number, by which a renamed element is recognised.
  form_factor: Its shape or size, as free text.
  style: How it is drawn.
  views: The views that it is drawn in; with none, all of them.
  color: Its colour.
  seq: A number for the entry. Entries apply as listed, so the numbers must rise.
  action: What the list answers when this is the first entry to match.
  entries: Tried in order. The first match decides, and no match is a deny.
  router_id: The router id, which no other device may have in the same VRF.
  family: Limits it to one address family.

Metadata:
  _: What every document says about itself.
  name: Its name, which must be unique in its folder.
  location: Where it is installed.
  labels: Keys and values to select it by.
  annotations: Keys and values for tools, such as `netviz/ignore`.
Location:
  _: A place in a building.
  site: The site.
  room: The room within the site.
  rack: The rack within the room.
  position: The lowest rack unit that it takes, from 1 at the bottom.
  height: How many rack units it takes.
  rack_height: How many units the rack has.

DeviceSpec:
  _: A machine with interfaces. A hub has only plain ethernet ports, and no key for switching, routing or filtering.
  from: The template that it inherits from.
  location: Where it is, as free text. Rules read `metadata.location`.
  interfaces: Its physical and logical interfaces.
  bridge: Its identity as an IEEE 802.1Q bridge.
  vlans: The VLANs that exist on it.
  forwarding: Whether it passes packets between interfaces. By default routers and firewalls do, and no other kind.
  netns: Its network namespaces, beside the initial one.
  vrfs: Its VRFs, beside the global one.
  route_tables: Its routing tables, beside `main`, `local` and `default`.
  routes: Its static routes.
  routing_policy: Rules that choose a routing table, as `ip rule` does.
  routing: The routing protocols of the global VRF.
  zones: Groups of interfaces that firewall rules name.
  firewall: Its filter and address translation, which track connections.
  access_lists: Filters with no state, for interfaces and route maps to name.
  prefix_lists: Lists of prefixes, for neighbours and route maps to name.
  community_lists: Lists of BGP communities, for route maps to name.
  as_path_lists: Lists of AS path patterns, for neighbours and route maps to name.
  route_maps: Policies that filter and change routes.
  services: The ports that it serves.
  configuration: What an importer kept of its own configuration.
  power: What it draws, and from where.
Interface:
  _: A port, or a logical interface.
  range: Stands for many interfaces in place of `name`, as in `eth[1-48]`.
  name: Its name on the device. Only `labproof/v1` allows a colon, as in `xe-0/0/0:0`.
  type: What it is. A cable can end on `ethernet`, `wifi` and `lag`.
  enabled: False if it is shut.
  mac: Its hardware address.
  mtu: The largest packet that it carries, in bytes.
  ipv4: Its IPv4 settings.
  ipv6: Its IPv6 settings.
  vlan: The VLANs that it carries. A `vlan` interface gives its own as `access_vlan`.
  vrf: The VRF that it is bound to.
  wireless: The radio of a `wifi` interface.
  poe: The power that it supplies over its cable.
  parent: The interface that a `vlan` or `tunnel` interface sits on. In `labproof/v1` a `vlan` interface with none is an SVI, in that VLAN of the device's own ports.
  members: The interfaces that a `lag` or `bridge` joins.
  netns: The network namespace that it is in.
  peer: The other end of a veth pair, on the same device.
IPv4:
  _: An interface's IPv4 settings.
  enabled: False turns the address family off on the interface.
  forwarding: Whether packets that arrive here are forwarded. The default is the device's.
  mtu: The largest IP packet, in bytes. The default is the interface's `mtu`.
  addresses: "Its own addresses, as text or as `{ip, prefix_length}`; IPv4 takes `netmask` too. In `labproof/v1`, `anycast: true` in that mapping marks an address that several devices hold at once."
  gateway: The next hop of a default route through this interface.
  virtual_addresses: Addresses that it shares with other routers by VRRP or HSRP.
  access_list_in: The access list for packets that arrive, those to the device included.
  access_list_out: The access list for packets that are forwarded out of it.
IPv6:
  _: An interface's IPv6 settings.
VirtualAddress:
  _: An address that the routers of a subnet share, and one of them answers for.
  ip: The shared address.
  protocol: How the routers elect the one that answers.
  group: The number of the VRRP or HSRP group.
  priority: The live router with the highest answers.
VlanConfig:
  _: How a port tags frames.
  mode: An access port carries one VLAN untagged, and a trunk many, tagged.
  access_vlan: The VLAN of an access port. The default is 1.
  trunk_vlans: The VLANs of a trunk, which must list them.
  native_vlan: The VLAN that a trunk carries untagged.
  ingress_filtering: Whether it drops frames of VLANs that it does not carry.
  acceptable_frames: The frames that it admits. The default follows from `mode` and `native_vlan`.
Wireless:
  _: A radio.
  role: Whether it offers networks, joins one, or links access points.
  band: The frequency band.
  channel: The primary channel, which must exist in the band.
  width_mhz: The width of the channel.
  tx_power_dbm: The transmit power.
  bss: The networks that an access point offers, or the one that another radio joins.
Bss:
  _: One wireless network on a radio.
  ssid: Its name, of up to 32 bytes.
  bssid: The MAC address of the access point for this network.
  vlan: The VLAN that its clients are bridged into.
  security: How clients authenticate.
  hidden: Whether beacons leave out its name.
Poe:
  _: Power that a port supplies.
  standard: The IEEE standard that it follows.
  class: The power class. The default is the standard's highest.
  budget_watts: The watts set aside for the port, in place of a `class`.
  enabled: False if it supplies nothing.
Bridge:
  _: A device as an IEEE 802.1Q bridge.
  name: The bridge's name. The default is the device's.
  type: Which kind of bridge it is.
  address: The bridge's own MAC address.
Vlan:
  _: A VLAN that exists on a device.
  id: Its tag.
  name: Its name.
Forwarding:
  _: Whether a device routes.
  ipv4: Whether it forwards IPv4.
  ipv6: Whether it forwards IPv6.
Netns:
  _: A network namespace, which routes alone.
  name: The name that interfaces give as `netns`.
  parent: The namespace that it was made in.
Vrf:
  _: A routing instance, which routes alone.
  name: The name that interfaces and routes give as `vrf`.
  rd: Its route distinguisher.
  routing: The routing protocols that run in it.
RouteTable:
  _: A routing table that a policy rule can choose.
  name: The name that routes and policy rules give as `table`.
  id: Its number in the kernel.
Route:
  _: A static route. It needs a `via`, a `dev` or `blackhole`.
  prefix: The destinations that it is for.
  via: The next hop.
  dev: The interface that packets leave by.
  vrf: The VRF that it is in.
  table: The table that it is in, in place of a `vrf`.
  metric: Among routes that are otherwise equal, the lowest wins.
  blackhole: Whether it discards packets.
  recursive: Whether `via` is looked up in the routing table. Otherwise it must be on-link.
  distance: Its administrative distance. The lowest wins, and 255 is never installed.
  tag: A number that route maps can match.
PolicyRule:
  _: A rule of policy routing. Every selector that it states must match.
  priority: Rules are tried from the lowest.
  src: Selects by source address.
  dst: Selects by destination address.
  fwmark: Selects by the mark that the firewall set.
  iif: Selects by the interface that the packet came in on.
  oif: Selects by the interface that the sender is bound to.
  dscp: Selects by DSCP value.
  invert: Whether it applies to the packets that do not match.
  action: What happens to a selected packet.
  table: The table of a `lookup`.
  goto: The higher priority that a `goto` continues at.
Routing:
  _: The routing protocols of one VRF.
  ospf: OSPF, for both address families unless it names one or `ospf6` is given.
  ospf6: A separate OSPF process for IPv6.
  bgp: BGP.
Ospf:
  _: An OSPF process.
  area: The area of each interface that names none.
  interfaces: Where it runs. Their subnets are announced. netviz's format takes only names, and at least one.
  redistribute: Other routes that it announces as external.
  default_originate: Announces a default route.
  maximum_paths: How many equal routes it uses. The default is all.
  distance: The administrative distance of its routes.
OspfInterface:
  _: An interface in OSPF.
  name: The interface.
  area: Its area, if that is not the process's.
  cost: The cost of leaving by it. Those that state none cost 10.
  passive: Whether it is announced without forming neighbours.
  network_type: Two neighbours that both state this must agree.
  mtu_ignore: Whether it accepts a neighbour with a larger MTU.
Redistribution:
  _: Routes that a protocol takes from another source.
  source: Where the routes come from.
  route_map: Filters and changes them.
  metric: Their cost in OSPF, by default 20, or their MED in BGP.
  metric_type: In OSPF, type 1 adds the cost of the way to the router, and type 2, the default, does not.
OspfDefault:
  _: A default route that OSPF announces.
  always: Whether it is announced even while the router has no default route of its own.
  metric: Its cost.
  metric_type: Type 1 adds the cost of the way to the router, and type 2 does not.
Bgp:
  _: A BGP speaker. With no `networks`, `aggregates` or `redistribute`, it announces its connected subnets, and its default route if that is static.
  asn: Its own AS.
  neighbors: The speakers that it has sessions with. Each must name it in return.
  networks: The prefixes that it announces. An empty list announces nothing.
  aggregates: Prefixes that it announces while it has a longer BGP route within them.
  redistribute: Other routes that it announces.
  network_import_check: Whether an entry of `networks` needs that exact route in the routing table.
  ebgp_requires_policy: Whether an eBGP session carries nothing in a direction with no map or list, as in RFC 8212.
  source_from_route: Whether a session that states no source comes from its outgoing interface, as on a router. If not, it comes from the address that its peer names.
  cluster_id: Its cluster as a route reflector. The default is the router id.
  maximum_paths: How many equal eBGP routes it uses. The default is all.
  ibgp_maximum_paths: How many equal iBGP routes it uses. The default is all.
  multipath_relax: Whether AS paths of the same length count as equal even if they differ.
  ebgp_distance: The administrative distance of eBGP routes.
  ibgp_distance: The administrative distance of iBGP routes.
Neighbor:
  _: One end of a BGP session. It carries the families that it names, or else that of its address; an unnumbered one carries both.
  address: The neighbour's address.
  interface: The link of an unnumbered neighbour, or of a link-local `address`.
  remote_asn: The neighbour's AS. Only `labproof/v1` takes `external` for any other, and `internal` for its own.
  shutdown: Whether the session is held down.
  passive: Whether it waits for the neighbour to connect.
  source_interface: The interface whose address the session comes from.
  source_address: The address that the session comes from.
  ebgp_multihop: How many hops away an eBGP neighbour may be. 1 needs a connected subnet.
  local_as: The AS that it presents to this neighbour, in place of `asn`.
  ipv4: What the session does with IPv4 routes.
  ipv6: What the session does with IPv6 routes.
LocalAs:
  _: Another AS that a speaker presents to one neighbour.
  asn: That AS.
  no_prepend: Whether it is left off the paths that are received.
  replace_as: Whether the real AS is left off the paths that are sent.
NeighborFamily:
  _: What a session does with the routes of one address family. A route must pass every list and map of its direction.
  enabled: False if the session does not carry the family.
  route_map_in: Filters and changes the routes that are received.
  route_map_out: Filters and changes the routes that are sent.
  prefix_list_in: Filters the routes that are received, by prefix.
  prefix_list_out: Filters the routes that are sent, by prefix.
  as_path_list_in: Filters the routes that are received, by AS path.
  as_path_list_out: Filters the routes that are sent, by AS path.
  route_reflector_client: Whether iBGP routes are reflected to and from this neighbour.
  next_hop_self: Whether it names itself as the next hop over iBGP, except in reflected routes.
  send_community: Whether routes are sent with their communities.
  default_originate: Whether it sends a default route, whatever its table and filters hold.
  allowas_in: How often its own AS may stand in a path that it accepts.
  as_override: Whether it replaces the neighbour's AS with its own in the paths that it sends.
  remove_private_as: Whether it takes private AS numbers out of the paths that it sends.
Network:
  _: A prefix that BGP announces.
  prefix: The prefix.
  route_map: Changes the route, or withholds it.
Aggregate:
  _: A summary that BGP announces.
  prefix: The summary.
  summary_only: Whether the routes within it are withheld.
  as_set: Whether it carries the AS numbers of the routes within it.
Zone:
  _: A security zone. The zone `local` is the device itself, and always exists.
  name: The name that rules give as `src_zone` or `dst_zone`.
  interfaces: Its interfaces, each of which is in one zone at most.
Firewall:
  _: A device's filter and address translation.
  default_input: "What happens to a packet for the device that no rule decides: `accept`, `drop` or `reject`."
  default_forward: The same for a packet that passes through.
  default_output: The same for a packet that the device sends.
  rules: The filter's rules.
  nat: The translations. The first that matches applies.
FilterRule:
  _: A firewall rule. Every selector that it states must match.
  priority: Rules are tried from the lowest.
  name: A name for people.
  src_zone: Selects by the zone that the packet comes from.
  dst_zone: Selects by the zone that the packet goes to.
  src: Selects by source address.
  dst: Selects by destination address.
  protocol: Selects by IP protocol. Only `labproof/v1` takes `ospf`, which passes unless a rule names it.
  src_ports: Selects by source port, for tcp, udp and sctp.
  dst_ports: Selects by destination port, for tcp, udp and sctp.
  ct_state: Selects by the state of the packet's connection.
  iif: Selects by the interface that the packet came in on.
  oif: Selects by the interface that the packet leaves by.
  invert: Whether it applies to the packets that do not match.
  action: What happens to a selected packet. After `mark` and `log`, later rules still apply.
  mark: The mark that a `mark` rule sets, for policy rules to read.
  log_prefix: What a `log` rule starts its lines with.
NatRule:
  _: An address translation. Every selector that it states must match.
  name: A name for people.
  type: "`snat` and `masquerade` rewrite the source; `dnat` and `redirect` the destination."
  src_zone: Selects by the zone that the packet comes from.
  dst_zone: Selects by the zone that the packet goes to.
  src: Selects by source address.
  dst: Selects by destination address.
  protocol: Selects by IP protocol. Only `labproof/v1` takes `ospf`.
  dst_ports: Selects by destination port, for tcp, udp and sctp.
  to_address: The new address, for `snat` and `dnat`.
  to_port: The new port, which a `redirect` needs.
AccessList:
  _: A filter that keeps no state, so a reply needs an entry of its own.
  name: The name that interfaces and route maps give.
AccessEntry:
  _: An entry of an access list. Every selector that it states must match.
  protocol: Selects by IP protocol.
  src: Selects by source address. A wildcard mask sets the bits that do not count, as in `10.0.0.1 0.255.0.0`.
  dst: Selects by destination address.
  src_ports: Selects by source port, for tcp, udp and sctp.
  dst_ports: Selects by destination port, for tcp, udp and sctp.
  established: Selects TCP segments with ACK or RST, which is all but the first of a connection.
  icmp_type: Selects by ICMP type.
  icmp_code: Selects by ICMP code.
PrefixList:
  _: A list that matches routes by their prefix.
  name: The name that neighbours and route maps give.
PrefixEntry:
  _: An entry of a prefix list. With no `ge` or `le`, only the prefix itself matches.
  prefix: A route must lie within this.
  ge: The shortest length that matches.
  le: The longest length that matches.
CommunityList:
  _: A list that matches routes by their communities.
  name: The name that route maps give.
CommunityEntry:
  _: An entry of a community list, with either `communities` or `regex`.
  communities: A route must have all of these.
  regex: Searched for in the route's communities. `_` matches a space, the start or the end.
AsPathList:
  _: A list that matches routes by their AS path.
  name: The name that neighbours and route maps give.
AsPathEntry:
  _: An entry of an AS path list.
  regex: Searched for in the AS path. `_` matches a space, the start or the end.
RouteMap:
  _: A policy that filters and changes routes.
  name: The name that neighbours, networks and redistributions give.
RouteMapEntry:
  _: An entry of a route map.
  action: Whether a route that matches is kept.
  match: The routes that it applies to. The default is all.
  set: What it changes in a route that it permits.
  continue: Whether a route that it permits goes on to the later entries.
RouteMatch:
  _: Every key that is stated must hold. Of several lists under one key, any one must permit the route.
  prefix_lists: Matches by prefix.
  access_lists: Matches an entry's `src` against the route's address, and its `dst` against the netmask.
  community_lists: Matches by community.
  as_path_lists: Matches by AS path.
  interfaces: Matches by the interface that the route leaves by.
  source: Matches by where the route came from.
  local_preference: Matches by local preference.
  metric: Matches by MED or cost.
  tag: Matches by tag.
RouteSet:
  _: Changes to a route. Communities are deleted, then replaced, then added.
  local_preference: Its local preference. The highest wins within an AS.
  metric: Its MED in BGP, or its cost in OSPF.
  metric_type: Its type as an external OSPF route.
  weight: Its weight. The highest wins, on this router alone.
  origin: Its BGP origin.
  prepend: AS numbers to put before its path.
  delete_communities: A community list. Each community that it permits is removed.
  communities: Replaces its communities. An empty list removes them all.
  add_communities: Communities to add.
  next_hop: Its next hop.
  tag: Its tag.
Service:
  _: A port that a host serves. A change that blocks it is an error.
  name: A name for people.
  protocol: Its transport.
  port: Its port.
  address: The one address that it listens on. The default is all of the device's.
Configuration:
  _: What an importer keeps of a device's own configuration.
  platform: The system that the configuration is for, such as `frr`, `ios` or `eos`.
  not_understood: The lines that no other key holds, each after its section. A review cannot analyse a change to them, and says so.
  frr_conf: The device's `frr.conf`, which the twin may run as it is. The model does not read it.
Power:
  _: A device's power.
  draw_watts: What it draws.
  inputs: Its power cords.
  redundant: Whether it must survive the loss of one feed. That needs two inputs.
  powered_by: Whether it has cords, or is powered over its cable.
  poe_budget_watts: The most that its ports may supply together.
Draw:
  _: What a device draws, in watts.
  typical: In normal use.
  maximum: At its peak.
PowerInput:
  _: A power cord.
  pdu: The PDU that it is plugged into.
  outlet: The outlet of that PDU, as text.
  psu: The power supply that it feeds.
Style:
  _: How an element is drawn. It must set something.
  fill: The colour inside.
  stroke: The colour of the outline or line.
  strokeWidth: The width of the outline or line.
  dash: The pattern of the outline or line.
  fontColor: The colour of the label.
  fontSize: The size of the label, in points.
  shape: The shape of a node.
  icon: The icon of a node.
  opacity: From 0, invisible, to 1.

CableSpec:
  _: A physical link, or a wireless association.
  endpoints: Its two ends, in either order. An interface with a colon in its name needs `labproof/v1` here too.
  medium: What carries the signal.
  speed: Its speed.
  duplex: Whether both ends may send at once.
  length_m: Its length in metres.
  category: Its grade, such as `cat6a` or `om4`.
  connector: Its plugs, such as `rj45` or `lc`.
  label: What is printed on it.
AdapterSpec:
  _: A dongle, dock or card that gives a host interfaces.
  location: Where it is, as free text.
  passthrough: Whether a drawing may show its interfaces as the host's own.
  ports: How many network ports the hardware has.
  upstream: Its plug into the host.
  interfaces: Its `ethernet`, `wifi` and `lag` interfaces.
Upstream:
  _: An adapter's plug.
  name: A name that none of the adapter's interfaces has.
  type: The bus that it plugs into.
  speed: The speed of that bus.
  attached_to: The host that it is plugged into.
TunnelSpec:
  _: A link that another network carries. It holds no keys or passwords.
  type: The encapsulation.
  endpoints: Its ends, two or more, each a `tunnel` interface.
  over: The tunnel that carries this one.
  mode: For ipsec and l2tp. The default is `tunnel`.
  vni: The network identifier, which vxlan and geneve need.
  port: The port of its outer packets. The default is the type's usual one.
  mtu: The largest inner packet, in bytes.
  encrypted: Whether it hides its traffic. By default wireguard, ipsec and openvpn do.
  cipher: The cipher of an encrypted tunnel.
  auth: How the ends of an encrypted tunnel prove who they are.
  label: A caption for drawings.
PanelSpec:
  _: A passive patch panel. Cables end on `front/N` and `rear/N`.
  ports: Its positions.
  couplers: For a front position, the rear one that it is wired to, if that has another number.
PduSpec:
  _: A power strip.
  outlets: Its outlets.
  capacity_watts: The most that it may supply.
  input_feed: The name of its supply. PDUs on one feed fail together.
UserSpec:
  _: An account.
  login: Its login. The default is the document's name.
  full_name: The person's name.
  email: Its mail address.
  uid: Its POSIX user id.
  type: Who uses it.
  status: Whether it may still be used.
  ssh_keys: Its public SSH keys.
GroupSpec:
  _: A group of accounts.
  members: The users and groups in it.
  gid: Its POSIX group id.
  email: Its mail address.

SuiteSpec:
  _: What somebody relies on the network to do.
  assertions: The claims. A review grades those about reachability and VLANs.
Assertion:
  _: One claim. Its `assert` decides which other keys it takes.
  assert: What is claimed.
  name: What reports call it.
  from: "Where a path starts: an element, `element:interface`, an address or a selector."
  to: Where the path ends, in the same forms.
  protocol: Limits `reachable` or `not-reachable` to one protocol.
  port: Limits it further to one destination port, for tcp and udp.
  max_hops: The longest path that is searched for.
  hops: The length that a path must stay under, for `path-shorter-than`.
  vlan: The VLAN that a path stays in, or that `same-vlan` requires.
  layer: The layer that is searched.
  select: The elements that the claim is about, as a selector such as `kind=switch`.
  query: The same, in netviz's query language.
  prefix: The prefix of `within-prefix`.
  interface: The name or glob of `has-interface`.
  ports: The number of `port-count-at-least`.
  field: The field that must be `unique`.
  equals: The exact count.
  at_least: The lowest count.
  at_most: The highest count.
  min_isolated: How many endpoints a failure must cut off to count as a single point of failure.

LayoutSpec:
  _: A stored arrangement of netviz's drawings. labproof checks it, and does not draw from it.
  views: The arrangement of each view, by the view's name.
  routing: How links are drawn, unless a view or link says otherwise.
View:
  _: The arrangement of one view.
  nodes: Where each node is, by its name.
  edges: How each link runs, by its name.
  groups: Where the box of each namespace is.
  routing: How this view's links are drawn.
NodeGeometry:
  _: Where a node is drawn.
  position: Its centre.
  size: Its size.
GroupGeometry:
  _: Where a namespace's box is drawn.
  position: Its centre.
  size: Its size.
Point:
  _: A place in a drawing, in points.
  x: How far to the right.
  y: How far up.
Size:
  _: An extent in a drawing, in points.
  width: How wide.
  height: How high.
EdgeGeometry:
  _: How a link runs. It must say something.
  waypoints: The points that it bends at.
  routing: How it is drawn between them.
  label: Where its label is.
LabelGeometry:
  _: Where a link's label is.
  at: How far along the link, from 0 to 1.
  offset: How far from that point.
NoteSpec:
  _: A remark in netviz's drawings. It needs an anchor or a position.
  text: What it says.
  anchor: What it is about.
  geometry: Where it is drawn.
  leader: Whether a line joins it to its anchor.
Anchor:
  _: What a note is about. It has one of the two keys.
  element: An element.
  link: A cable or tunnel.
Box:
  _: A rectangle in a drawing, in points.
  x: How far to the right. It needs `y`.
  y: How far up. It needs `x`.
  width: How wide.
  height: How high.
AreaSpec:
  _: A frame in netviz's drawings. It needs members, a selector or a whole rectangle.
  label: Its caption.
  members: The elements in it.
  selector: Chooses the elements in it.
  geometry: Its rectangle.
  border: The pattern of its outline.
  padding: The room around its elements, in points.
Selector:
  _: Chooses elements. Every key that it states must match.
  namespace: The folder that they are in.
  labels: Labels that they have.
  kinds: Their kinds.
LegendSpec:
  _: A key to netviz's drawings, with either `auto` or `entries`.
  title: Its caption.
  corner: Where it is drawn.
  auto: Makes its entries from what is drawn.
  entries: Its rows.
LegendEntry:
  _: A row of a legend.
  label: Its text.
  shape: The shape of its sample.
ThemeSpec:
  _: Styles for netviz's drawings. In an inventory it is checked, and declares nothing.
  rules: The styles, and what each applies to.
ThemeRule:
  _: A style for some elements.
  select: The elements. The default is all.
ThemeSelector:
  _: Chooses elements for a style. Every key that it states must match.
  kind: Their kinds.
  name: Globs for their names.
  namespace: Globs for their folders.
  role: Values of their `role` label.
  label: Labels that they have.
