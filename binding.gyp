# For prebuildify, which drives only node-gyp. The one action builds with CMake, so that there is one
# list of sources.
{
  "targets": [
    {
      "target_name": "tilejit",
      "type": "none",
      "actions": [
        {
          "action_name": "cmake",
          "inputs": [],
          "outputs": ["<(PRODUCT_DIR)/tilejit.node"],
          "action": ["node", "scripts/build-addon.js", "--release"],
        },
      ],
    },
  ],
}
